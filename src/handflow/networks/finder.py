"""Finds the gesture in an untrimmed clip, whatever its path. It reads the clip both ways, so it cannot run live."""

import torch
from torch import Tensor, nn

from handflow.networks.path import PATH_FEATURES, PATH_STATE, TRACK, path_features
from handflow.networks.stream import EMBEDDING

MEMORY = 48


class StrokeFinder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.memory = nn.LSTM(PATH_FEATURES + EMBEDDING, MEMORY, num_layers=2, batch_first=True, bidirectional=True)
        self.verdict = nn.Linear(2 * MEMORY, 1)

    def forward(self, features: Tensor) -> Tensor:
        """From the encoder's features, as sequences x steps x channels, the logit that each step is in the gesture."""
        path, _ = path_features(features[..., :TRACK], features.new_zeros(len(features), PATH_STATE))
        logits: Tensor = self.verdict(self.memory(torch.cat([path, features[..., TRACK:]], dim=2))[0])
        return logits[..., 0]
