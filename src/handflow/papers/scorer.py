"""Building a paper's networks, and fusing their scores."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from handflow.papers.c3d_ofmt.c3d import C3D
from handflow.papers.c3d_ofmt.recipe import C3DSettings, TemplateSettings
from handflow.papers.c3d_ofmt.template_cnn import TemplateCNN
from handflow.papers.mobilenet_lstm.recipe import TwoStreamSettings
from handflow.papers.network import ClipNetwork
from handflow.papers.novelty import Novelty
from handflow.papers.settings import Settings


def build(settings: Settings, classes: int, pretrained: bool = True) -> ClipNetwork:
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
    """The graph that a model file holds. One clip's uint8 inputs become probabilities, with `none` first.

    Networks that have no `none` class also give each label's novelty.
    """

    def __init__(self, parts: Sequence[tuple[Settings, ClipNetwork]], shares: Sequence[float], labels: int) -> None:
        super().__init__()
        self.networks = [network for _, network in parts]
        self.parts, self.shares = nn.ModuleList(self.networks), shares
        self._counts = [len(settings.inputs) for settings, _ in parts]
        self._lacks_none = self.networks[0].classifier.out_features < labels
        self.novelties = nn.ModuleList(
            Novelty(*each.classifier.weight.shape) for each in self.networks if self._lacks_none
        )

    @property
    def output_names(self) -> list[str]:
        return ["scores", "novelty"][: 1 + self._lacks_none]

    def features(self, *inputs: Tensor) -> list[Tensor]:
        given = iter(inputs)
        return [
            network.features(*(next(given)[None] for _ in range(count)))
            for network, count in zip(self.networks, self._counts, strict=True)
        ]

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        features = self.features(*inputs)
        weighted = zip(self.networks, features, self.shares, strict=True)
        scores = torch.stack([share * network.classifier(own)[0].softmax(0) for network, own, share in weighted]).sum(0)
        if not self._lacks_none:
            return (scores,)
        novelty = torch.stack([judge(own[0]) for judge, own in zip(self.novelties, features, strict=True)]).amax(dim=0)
        return functional.pad(scores, (1, 0)), functional.pad(novelty, (1, 0))
