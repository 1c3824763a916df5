"""The appearance stream: a frozen ImageNet network, pooled where the motion is, and a linear readout."""

import torch
from torch import Tensor, nn
from torch.nn import functional

MEMORY_SECONDS = 2.0
MOST_CHANNELS = 128


class LookStep(nn.Module):
    """Describes what has been moving lately by how the backbone's channels go together.

    With few clips, these second moments tell hand shapes apart far better than the channels' means do.
    """

    upper_half: Tensor

    def __init__(self, backbone: nn.Module, channels: int) -> None:
        super().__init__()
        self.backbone, self.channels = backbone, min(channels, MOST_CHANNELS)
        rows, columns = torch.triu_indices(self.channels, self.channels)
        self.register_buffer("upper_half", rows * self.channels + columns, persistent=False)

    def forward(self, picture: Tensor, weights: Tensor, elapsed: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        maps = self.backbone((picture.float() / 255).expand(1, 3, -1, -1))[0, : self.channels].flatten(1)
        weights = weights.flatten() / (weights.sum() + 1e-4) ** 0.25
        moments = ((maps * weights) @ maps.T).flatten().index_select(0, self.upper_half)
        state = state * (-elapsed / MEMORY_SECONDS).exp() + moments
        return functional.normalize(state.sign() * state.abs().sqrt(), dim=0), state


class LinearProbe(nn.Module):
    """Scores a description for each gesture: about 1 for a clip that it was taught, and 0 for anything unrelated."""

    centre: Tensor
    weights: Tensor
    familiar: Tensor  # The score below which a description is unlike any of the gestures.
    motion_doubt: Tensor  # For each gesture, how often its path is not enough.

    def __init__(self, size: int, gestures: int) -> None:
        super().__init__()
        shapes = {"centre": (size,), "weights": (size, gestures), "familiar": (), "motion_doubt": (gestures,)}
        for name, shape in shapes.items():
            self.register_buffer(name, torch.zeros(shape))

    def forward(self, description: Tensor) -> Tensor:
        seen = description.abs().amax(dim=-1, keepdim=True).sign()  # It is all zeros before the first look.
        scores: Tensor = functional.normalize(description - self.centre, dim=-1) @ self.weights * seen
        return scores
