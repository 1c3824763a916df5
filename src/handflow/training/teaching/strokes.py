"""Where in a clip the gesture is, and the path that it takes."""

from dataclasses import dataclass

import numpy as np
import torch

from handflow.arrays import Floats
from handflow.motion.paths import drawn_path
from handflow.networks.finder import StrokeFinder
from handflow.networks.path import TRACK

MOST_STEPS = 160  # About ten seconds. A gesture that takes longer is judged by its end.
LEANING = 0.5  # Added to the finder's logits: better to keep a little too much than to cut a figure short.


@dataclass(frozen=True, slots=True)
class Stroke:
    start: float  # In seconds from the clip's first frame.
    end: float
    path: Floats  # In mean sides of the picture.
    again: Floats  # The start and end of other stretches that look like a gesture, such as a second try.


@torch.no_grad()
def find_stroke(finder: StrokeFinder, features: Floats, seconds: Floats) -> Stroke:
    logits = finder(torch.tensor(features).float()[None])[0].numpy()
    moving = features[:, TRACK - 2] > 0.5
    if logits.max() < 0:  # A sign made with the fingers has no stroke, so all its motion counts.
        logits = np.where(moving if moving.any() else np.arange(len(moving)) < len(moving) - 3, 1, -0.1) - LEANING
    totals = np.concatenate([[0], np.cumsum(logits + LEANING)])
    last = int((totals - np.minimum.accumulate(totals))[1:].argmax())
    first = max(int(totals[: last + 1].argmin()), last - MOST_STEPS)
    before = max(0, first - 1)
    others = (logits > 0) & ((seconds < seconds[before]) | (seconds > seconds[last]))
    edges = np.flatnonzero(np.diff(others, prepend=False, append=False)).reshape(-1, 2) - (0, 1)
    path = drawn_path(features[before : max(last + 1, before + 2), :TRACK])
    return Stroke(float(seconds[before]) if first else 0.0, float(seconds[last]), path, seconds[edges])
