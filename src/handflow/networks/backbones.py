"""ImageNet networks, through timm."""

import logging
from pathlib import Path
from typing import Any, Literal

import timm
import torch
from torch import Tensor, nn

from handflow.errors import MissingWeightsError


class Backbone(nn.Module):
    """Takes pictures that run from 0 to 1. Gives its last maps, or the middle ones, at a sixteenth of the picture."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, source: str, stage: Literal["middle", "last"], inputs: int = 3, pretrained: bool = True) -> None:
        """`source` is a timm name, a Hugging Face repository, or a folder with config.json and model.safetensors."""
        super().__init__()
        for library in ("timm", "huggingface_hub"):
            logging.getLogger(library).setLevel(logging.ERROR)
        name = f"local-dir:{source}" if Path(source).is_dir() else f"hf-hub:{source}" if "/" in source else source
        shape: dict[str, Any] = {"features_only": True, "out_indices": (-2,)} if stage == "middle" else {}
        try:
            network: Any = timm.create_model(name, pretrained=pretrained, in_chans=inputs, **shape)
        except Exception as error:  # timm and the hub's client have no common base for theirs.
            cause = str(error).strip().partition("\n")[0]
            raise MissingWeightsError(
                f"the backbone {source} cannot be loaded ({cause}); give --backbone a timm name or a folder"
            ) from error
        self.network, self._cut = network, stage == "middle"
        if not self._cut:
            network.reset_classifier(0)
            if hasattr(network, "pre_logits") and isinstance(network.pre_logits, nn.Module):
                network.pre_logits = nn.Identity()  # VGG's dense layers.
        elif "stage" in (info := network.feature_info.get_dicts()[0]) and hasattr(network, "blocks"):
            network.blocks = network.blocks[: info["stage"]]  # MobileNets would run on past the maps that they give.
        mean, deviation = (network.pretrained_cfg[name] for name in ("mean", "std")) if inputs == 3 else ([0.5], [0.25])
        self.register_buffer("mean", torch.tensor(mean)[:, None, None])
        self.register_buffer("deviation", torch.tensor(deviation)[:, None, None])
        self.inputs = inputs

    def forward(self, pictures: Tensor, standardise: bool = True) -> Tensor:
        pictures = (pictures - self.mean) / self.deviation if standardise else pictures
        maps: Tensor = self.network(pictures)[0] if self._cut else self.network.forward_features(pictures)
        return maps

    @torch.no_grad()
    def shape_for(self, pixels: int) -> tuple[int, int]:
        """The channels and the side of its maps."""
        training = self.training
        _, channels, side, _ = self.eval()(torch.zeros(1, self.inputs, pixels, pixels)).shape
        self.train(training)
        return channels, side
