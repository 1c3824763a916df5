"""The networks that take whole clips, and how their scores are fused."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from handflow.papers.c3d_ofmt.c3d import C3D
from handflow.papers.c3d_ofmt.recipe import C3DSettings, TemplateSettings
from handflow.papers.c3d_ofmt.template_cnn import TemplateCNN
from handflow.papers.mobilenet_lstm.recipe import TwoStreamSettings
from handflow.papers.settings import Settings


def build(settings: Settings, classes: int, pretrained: bool = True) -> nn.Module:
    """Its arguments are `settings.inputs`, in order, and it gives logits."""
    match settings:
        case C3DSettings():
            return C3D(settings, classes)
        case TemplateSettings():
            return TemplateCNN(settings, classes)
        case TwoStreamSettings():
            from handflow.papers.mobilenet_lstm.network import TwoStream  # timm takes a second to import.

            return TwoStream(settings, classes, pretrained)
    raise TypeError(settings)


class ClipScorer(nn.Module):
    """One clip's uint8 inputs become probabilities, with `none` first: the graph that a model file holds."""

    def __init__(self, parts: Sequence[tuple[Settings, nn.Module]], shares: Sequence[float], labels: int) -> None:
        super().__init__()
        self.parts = nn.ModuleList(network for _, network in parts)
        self._counts, self.shares, self._labels = [len(settings.inputs) for settings, _ in parts], shares, labels

    def forward(self, *inputs: Tensor) -> Tensor:
        given = iter(inputs)
        scores = [
            share * network(*(next(given)[None] for _ in range(count)))[0].softmax(0)
            for network, count, share in zip(self.parts, self._counts, self.shares, strict=True)
        ]
        total = torch.stack(scores).sum(dim=0)
        return functional.pad(total, (self._labels - len(total), 0))  # Without `none` clips, it has no such class.
