"""Layers that several networks use."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class Convolution(nn.Module):
    """With batch norm and ReLU. The kernel is kept as a matrix, which is what the Muon optimiser takes."""

    def __init__(self, inputs: int, outputs: int, stride: int = 1, size: int = 3) -> None:
        super().__init__()
        self.shape, self.stride, self.padding = (outputs, size, size, inputs), stride, (size - 1) // 2
        self.kernel = nn.Parameter(nn.init.kaiming_normal_(torch.empty(outputs, size * size * inputs)))
        self.norm = nn.BatchNorm2d(outputs)

    def forward(self, maps: Tensor) -> Tensor:
        kernel = self.kernel.view(self.shape).permute(0, 3, 1, 2)
        convolved = functional.conv2d(maps, kernel, stride=self.stride, padding=self.padding)
        return functional.relu(self.norm(convolved), inplace=True)


class PatchStem(nn.Module):
    """Embeds each square of pixels, and evens out the picture's brightness, colour cast and contrast.

    With two pictures, it sees the later one and their difference. Both fold into one matrix, which stays in floats:
    in 8 bits, a still picture would leak into the difference.
    """

    DIFFERENCE_GAIN, DARKEST = 3.0, 2.0

    def __init__(self, pictures: int, patch: int, outputs: int) -> None:
        super().__init__()
        self.patch = patch
        self.kernels = nn.Parameter(torch.randn(pictures, patch * patch * 3, outputs) / (patch * patch * 3) ** 0.5)
        self.scale, self.bias = nn.Parameter(torch.ones(outputs)), nn.Parameter(torch.zeros(outputs))

    def forward(self, pictures: Tensor) -> Tensor:
        """From batch x pictures x height x width x 3, in grey levels, with the latest picture first."""
        batch, count, height, width, _ = pictures.shape
        rows, columns = height // self.patch, width // self.patch
        patches = pictures.reshape(batch, count, rows, self.patch, columns, self.patch * 3).permute(0, 2, 4, 1, 3, 5)
        changes = self.kernels[1:] * self.DIFFERENCE_GAIN
        kernel = torch.cat([self.kernels[:1] + changes.sum(0, keepdim=True), -changes]).flatten(0, 1)
        with torch.autocast(pictures.device.type, enabled=False):
            embedded = patches.reshape(batch, rows * columns, -1).float() @ kernel
            embedded = embedded - embedded.new_full((1, rows * columns), 1 / (rows * columns)) @ embedded
            gain = self.scale / (embedded.abs().mean((1, 2), keepdim=True) + self.DARKEST)
        return functional.relu(embedded * gain + self.bias).reshape(batch, rows, columns, -1).permute(0, 3, 1, 2)
