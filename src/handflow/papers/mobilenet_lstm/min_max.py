"""The paper's Eq. 1."""

from torch import Tensor, full, nn


class MinMax(nn.Module):
    """Scales each feature, which is one channel of one pixel, by its range over the training clips."""

    lowest: Tensor
    highest: Tensor

    def __init__(self, channels: int, pixels: int) -> None:
        super().__init__()
        self.register_buffer("lowest", full((pixels, pixels, channels), 0.0))
        self.register_buffer("highest", full((pixels, pixels, channels), 255.0))

    def forward(self, clips: Tensor) -> Tensor:
        """A new or augmented clip may pass that range."""
        return ((clips - self.lowest) / (self.highest - self.lowest).clamp(min=1)).clamp(0, 1)
