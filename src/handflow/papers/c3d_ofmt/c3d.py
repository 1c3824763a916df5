"""The paper's 3D network."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from handflow.papers.c3d_ofmt.recipe import C3DSettings
from handflow.papers.network import ClipNetwork

CHANNELS = (64, 128, 256, 256, 256)
DROPOUT = 0.4


class C3D(ClipNetwork):
    def __init__(self, settings: C3DSettings, classes: int) -> None:
        super().__init__()
        steps, height, width, inputs = settings.inputs["frames"].shape
        self.stages = nn.Sequential()
        for index, (before, after) in enumerate(pairwise((inputs, *CHANNELS))):
            self.stages.append(
                nn.Sequential(
                    nn.Conv3d(before, after, 3, padding=1),
                    nn.BatchNorm3d(after) if settings.norm else nn.Identity(),
                    nn.ReLU(inplace=True),
                    nn.MaxPool3d((2 if index else 1, 2, 2), ceil_mode=True),  # Rounding up, as the original C3D does.
                )
            )
        cells = -(-steps // 16) * -(-height // 32) * -(-width // 32)
        self.dense = nn.Sequential(
            *(nn.Linear(cells * CHANNELS[-1], 2048), nn.ReLU(), nn.Dropout(DROPOUT)),
            *(nn.Linear(2048, 1024), nn.ReLU(), nn.Dropout(DROPOUT)),
        )
        self.classifier = nn.Linear(1024, classes)
        initialise_for_relu(self)

    def features(self, *inputs: Tensor) -> Tensor:
        (frames,) = inputs  # Clips x steps x height x width x channels, from 0 to 255.
        maps = (frames.permute(0, 4, 1, 2, 3).float() - 128) / 64
        for stage in self.stages:
            # On a CPU, PyTorch 2.14's bfloat16 Conv3d gives wrong gradients for an input that is two steps deep.
            with torch.autocast("cpu", enabled=torch.is_autocast_enabled("cpu") and maps.shape[2] != 2):
                maps = stage(maps.float() if maps.shape[2] == 2 else maps)
        features: Tensor = self.dense(maps.flatten(1))
        return features


def initialise_for_relu(network: nn.Module) -> None:
    """With PyTorch's own, smaller weights, plain SGD takes many epochs to get a signal through."""
    layers = [each for each in network.modules() if isinstance(each, nn.Conv2d | nn.Conv3d | nn.Linear)]
    with torch.no_grad():
        for layer in layers:
            nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
        layers[-1].weight *= 0.05
