"""Thresholds that keep a new head quiet on everyday motion that it has not seen."""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from handflow.arrays import Floats
from handflow.motion.paths import ELAPSED, TRACK
from handflow.networks.stream import STATE, GestureHead
from handflow.training.heads.sequences import Encoded

LOWEST, HIGHEST = 0.6, 0.9
FALSE_EVENTS_AN_HOUR = 12.0  # Of scenes in which someone moves all the time, shared between the gestures.
SCENES_AT_ONCE = 64


def thresholds(head: GestureHead, everyday: Sequence[Encoded]) -> list[float]:
    """For each gesture, just above the score that only its share of false events would pass."""
    peaks = peak_scores(head, [scene.features for scene in everyday])
    hours = sum(float(scene.seconds[-1]) for scene in everyday) / 3600
    allowed = min(int(FALSE_EVENTS_AN_HOUR * hours / peaks.shape[1]), len(peaks) - 1)
    return [round(level, 2) for level in (np.sort(peaks, axis=0)[-1 - allowed] + 0.02).clip(LOWEST, HIGHEST).tolist()]


@torch.no_grad()
def peak_scores(head: GestureHead, scenes: Sequence[Floats], embedding_share: float = 1) -> Floats:
    """Scenes x gestures, from each scene's features."""
    peaks = []
    for first in range(0, len(scenes), SCENES_AT_ONCE):
        features = pad_sequence([torch.tensor(each).float() for each in scenes[first : first + SCENES_AT_ONCE]], True)
        features[..., TRACK:] *= embedding_share
        padding = features[..., ELAPSED : ELAPSED + 1] == 0
        features[..., ELAPSED : ELAPSED + 1] += padding  # Speeds are divided by a step's seconds.
        scores = head(features, torch.zeros(len(features), STATE))[0].event.softmax(2)
        peaks.append(scores.masked_fill(padding, 0).amax(1)[:, 1:].numpy())
    return np.concatenate(peaks)
