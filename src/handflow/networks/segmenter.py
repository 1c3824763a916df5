"""Finds the gesture in some seconds of video, whatever its path. It reads them both ways."""

import torch
from torch import Tensor, nn

from handflow.motion.paths import ELAPSED, TRACK
from handflow.networks.path import PATH_FEATURES, PATH_STATE, path_features
from handflow.networks.stream import EMBEDDING

MEMORY = 48
WINDOW_STEPS = 160  # About ten seconds. A gesture that takes longer is judged by its end.


class Segmenter(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.memory = nn.LSTM(PATH_FEATURES + EMBEDDING, MEMORY, num_layers=2, batch_first=True, bidirectional=True)
        self.verdict = nn.Linear(2 * MEMORY, 1)

    def forward(self, features: Tensor) -> Tensor:
        """From the encoder's features, as sequences x steps x channels, the logit that each step is in the gesture."""
        path, _ = path_features(features[..., :TRACK], features.new_zeros(len(features), PATH_STATE))
        logits: Tensor = self.verdict(self.memory(torch.cat([path, features[..., TRACK:]], dim=2))[0])
        return logits[..., 0]


class SegmenterWindow(nn.Module):
    """The graph that ships. Rows of zeros, from before the video began, are taken for a still picture."""

    def __init__(self, segmenter: Segmenter, still: Tensor) -> None:
        super().__init__()
        self.segmenter, self.still = segmenter, nn.Buffer(still)

    def forward(self, features: Tensor) -> Tensor:
        logits: Tensor = self.segmenter(torch.where(features[:, ELAPSED, None] > 0, features, self.still)[None])
        return logits[0]
