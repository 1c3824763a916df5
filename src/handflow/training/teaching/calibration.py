"""Thresholds that keep a new head quiet on everyday motion that it has not seen."""

from collections.abc import Sequence

import numpy as np
import torch

from handflow.arrays import Floats
from handflow.networks.stream import STATE, GestureHead
from handflow.training.teaching.traces import Trace

LOWEST, HIGHEST = 0.6, 0.9
FALSE_EVENTS_AN_HOUR = 12.0  # Of scenes in which someone moves all the time, shared between the gestures.
UNTRIED_SWIPE, SWIPE_RANGE = 0.8, (0.7, 0.95)
MISSED_PERCENT = 5


def thresholds(
    head: GestureHead, everyday: Sequence[Trace], swipes: Sequence[int], made: Sequence[Trace]
) -> list[float]:
    """For each gesture, just above the score that only its share of false events would pass.

    Real life has more straight movements than the simulator. So the labels in `swipes` are held as high as the user's
    own swipes allow, if there are enough of those in `made` to tell.
    """
    peaks, hours = _peaks(head, everyday), sum(float(scene.seconds[-1]) for scene in everyday) / 3600
    allowed = min(int(FALSE_EVENTS_AN_HOUR * hours / peaks.shape[1]), len(peaks) - 1)
    levels = (np.sort(peaks, axis=0)[-1 - allowed] + 0.02).clip(LOWEST, HIGHEST).tolist()
    least = UNTRIED_SWIPE
    if made:  # Their odds are halved, since the head has been trained on them.
        reached = np.percentile(_peaks(head, made).max(axis=1), MISSED_PERCENT)
        least = float((reached / (2 - reached)).clip(*SWIPE_RANGE))
    return [round(max(level, least * (label in swipes)), 2) for label, level in enumerate(levels, 1)]


@torch.no_grad()
def _peaks(head: GestureHead, traces: Sequence[Trace]) -> Floats:
    verdicts = (head(torch.tensor(each.features).float()[None], torch.zeros(1, STATE))[0] for each in traces)
    return np.array([verdict.event[0].softmax(1).amax(0)[1:].tolist() for verdict in verdicts])
