"""Finds hands in two pictures of one window, and says how each has moved, how it is held and where its owner is."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from handflow.networks.layers import Convolution, PatchStem
from handflow.runtime.hands import detections as columns
from handflow.runtime.hands.detections import CANDIDATES, COLUMNS, HEIGHT, WIDTH

STRIDE, FEATURES = 8, 64
ROWS, CELLS_A_ROW = HEIGHT // STRIDE, WIDTH // STRIDE
TYPICAL_PALM_PIXELS, TYPICAL_GROWTH, TYPICAL_REACH = 10.0, 0.1, 3.0


class Detector(nn.Module):
    """A heatmap of palms from a small feature pyramid. Only its peaks are described, by a perceptron."""

    around: Tensor
    centres: Tensor
    units: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.stem = PatchStem(2, 4, 32)
        self.fine = nn.Sequential(Convolution(32, 32), Convolution(32, 64, 2), Convolution(64, 64))
        self.middle = nn.Sequential(Convolution(64, 96, 2), Convolution(96, 96))
        self.coarse = nn.Sequential(Convolution(96, 128, 2), Convolution(128, 128), Convolution(128, 96))
        self.back_to_middle = nn.Sequential(Convolution(96, 96), Convolution(96, 64, size=1))
        self.back_to_fine = Convolution(64, FEATURES)
        self.heat = nn.Linear(FEATURES, 1)
        nn.init.constant_(self.heat.bias, -4)
        self.describe = nn.Sequential(nn.Linear(9 * FEATURES, 128), nn.ReLU(), nn.Linear(128, COLUMNS))
        y, x = torch.meshgrid(torch.arange(ROWS), torch.arange(CELLS_A_ROW), indexing="ij")
        nearby = [
            (y + dy).clamp(0, ROWS - 1) * CELLS_A_ROW + (x + dx).clamp(0, CELLS_A_ROW - 1)
            for dy in (-1, 0, 1)
            for dx in (-1, 0, 1)
        ]
        units = torch.ones(COLUMNS)
        units[columns.GROWTH], units[columns.ELBOW], units[columns.NECK] = TYPICAL_GROWTH, TYPICAL_REACH, TYPICAL_REACH
        self.register_buffer("around", torch.stack(nearby, -1).flatten(0, 1), persistent=False)
        self.register_buffer("centres", (torch.stack([x, y], -1).flatten(0, 1) + 0.5) * STRIDE, persistent=False)
        self.register_buffer("units", units, persistent=False)

    def features(self, pictures: Tensor) -> Tensor:
        """Batch x cells x FEATURES."""
        fine = self.fine(self.stem(pictures))
        middle = self.middle(fine)
        middle = self.back_to_middle(middle + functional.interpolate(self.coarse(middle), scale_factor=2))
        features: Tensor = self.back_to_fine(fine + functional.interpolate(middle, scale_factor=2))
        return features.permute(0, 2, 3, 1).flatten(1, 2)

    def codes(self, features: Tensor, cells: Tensor) -> Tensor:
        """What the perceptron says at batch x hands cells."""
        first = torch.arange(len(features), device=cells.device)[:, None, None] * features.shape[1]
        nearby = functional.embedding(functional.embedding(cells, self.around) + first, features.flatten(0, 1))
        codes: Tensor = self.describe(nearby.flatten(2))
        return codes.float()

    def encoded(self, detections: Tensor, cells: Tensor) -> Tensor:
        """The codes that stand for these detections. Flows are in pixels, squashed so that small ones count."""
        size = detections[..., columns.SIZE, None]
        place = (detections[..., columns.PLACE] - self.centres[cells]) / STRIDE
        flows = torch.asinh(detections[..., columns.FLOWS] * size)
        rest = (detections / self.units)[..., columns.GROWTH :]
        return torch.cat([detections[..., :1], place, torch.log(size / TYPICAL_PALM_PIXELS), flows, rest], -1)

    def forward(self, pictures: Tensor) -> Tensor:
        """From 2 x HEIGHT x WIDTH x 3 bytes, the later picture first, to CANDIDATES detections, the surest first."""
        features = self.features(pictures[None])
        heat = self.heat(features).reshape(1, 1, ROWS, CELLS_A_ROW)
        peaks = torch.where(heat >= functional.max_pool2d(heat, 3, 1, 1), heat, -20)
        logits, cells = peaks.reshape(1, -1).topk(CANDIDATES)
        _, place, size, flows, rest = self.codes(features, cells)[0].split([1, 2, 1, 6, COLUMNS - 10], -1)
        place = place * STRIDE + functional.embedding(cells[0], self.centres)
        size, grown = size.exp() * TYPICAL_PALM_PIXELS, flows.exp()
        flows = (grown - 1 / grown) / (2 * size)
        return torch.cat([logits.sigmoid().T, place, size, flows, rest * self.units[columns.GROWTH :]], -1)
