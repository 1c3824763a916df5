"""Thresholds that keep a new head quiet on everyday motion that it has not seen."""

from collections.abc import Sequence

import numpy as np
import torch

from handflow.networks.stream import STATE, GestureHead
from handflow.training.teaching.traces import Trace

LOWEST, HIGHEST = 0.6, 0.9
LOWEST_FOR_A_SWIPE = 0.8  # Real life has more straight movements than the simulator does.
FALSE_EVENTS_AN_HOUR = 12.0  # Of scenes in which someone moves all the time, shared between the gestures.


@torch.no_grad()
def thresholds(head: GestureHead, scenes: Sequence[Trace], swipes: Sequence[bool]) -> list[float]:
    """For each gesture, just above the score that only its share of false events would pass."""
    peaks = np.array(
        [
            head(torch.tensor(scene.features).float()[None], torch.zeros(1, STATE))[0]
            .event[0]
            .softmax(1)
            .amax(0)[1:]
            .numpy()
            for scene in scenes
        ]
    )
    seconds = sum(float(scene.seconds[-1]) for scene in scenes)
    allowed = min(int(FALSE_EVENTS_AN_HOUR * seconds / 3600 / peaks.shape[1]), len(peaks) - 1)
    lowest = np.where(swipes, LOWEST_FOR_A_SWIPE, LOWEST)
    levels: list[float] = (
        (np.sort(peaks, axis=0)[-1 - allowed].astype(float) + 0.02).clip(lowest, HIGHEST).round(2).tolist()
    )
    return levels
