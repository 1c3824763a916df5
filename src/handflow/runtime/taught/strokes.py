"""Cuts strokes out of a video as it plays. A stroke is one deliberate movement, whatever its path."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from handflow.arrays import Floats
from handflow.motion.paths import PRESENCE, TRACK, drawn_path
from handflow.runtime.graph import Graph
from handflow.runtime.steps import Reading

CHECK_SECONDS = 0.19  # Between runs of the segmenter.
# A stroke is judged while its end is between these ages. One that runs on into lowering the hand is clear only later.
SETTLING_SECONDS, HINDSIGHT_SECONDS = 0.18, 1.3
LEANING = 0.5  # Added to the segmenter's logits: better to keep a little too much than to cut a figure short.
LEAST_EVIDENCE, STALE_SHARE = 2.0, 0.85
FAINTEST = 0.15  # The probability of a moving hand, when only a finger taps.
# A stroke's confidence is in the units of a distance between paths. It has a term from each network.
SURE_LOGIT, LOGIT_WEIGHT, ENDED_WEIGHT = 4.0, 0.2, 0.03


@dataclass(frozen=True)
class Stroke:
    start: float
    end: float
    path: Floats  # In mean sides of the picture.
    embedding: Floats  # A unit vector: the square roots of its probabilities of being each of 202 figures.
    evidence: float  # The segmenter's logits, summed. Of two overlapping strokes, the more complete has more.
    confidence: float  # That it was meant as a gesture.
    ended: float  # The pretrained head's probability that some gesture has just been made.
    place: Floats  # Where it ended, in shares of the picture from its middle.


class StrokeDetector:
    """The segmenter reads the last steps both ways, so it can place a stroke's start once it has seen the end."""

    def __init__(self, segmenter: Graph) -> None:
        self._segmenter, self._window = segmenter, segmenter.zeros("features")
        self._readings: deque[Reading] = deque(maxlen=len(self._window))
        self._moved = self._checked = -math.inf

    def take(self, reading: Reading) -> Stroke | None:
        """A stroke that has just ended. The same one may come a few times, with more evidence."""
        self._readings.append(reading)
        self._window[:-1], self._window[-1] = self._window[1:], reading.features
        if reading.features[PRESENCE] > FAINTEST:
            self._moved = reading.seconds
        if reading.seconds - self._checked < CHECK_SECONDS:
            return None
        self._checked = reading.seconds
        return self.latest(SETTLING_SECONDS, HINDSIGHT_SECONDS)

    def latest(self, least_age: float, most_age: float) -> Stroke | None:
        """The best stroke that ended within these ages, in seconds. At a least age of 0, it may still be under way."""
        if not self._readings or (now := self._readings[-1].seconds) - self._moved > most_age:
            return None
        seconds, window = np.array([each.seconds for each in self._readings]), self._window[-len(self._readings) :]
        logits = self._segmenter.run(self._window)[0][-len(window) :] + LEANING
        first, last, evidence = _best_run(logits, seconds >= now - most_age)
        if evidence < LEAST_EVIDENCE:  # A sign made with the fingers has no stroke, so all its motion counts.
            first, last, evidence = _best_run(
                np.where(window[:, PRESENCE] > FAINTEST, 0.1, -0.1), seconds >= now - most_age
            )
        if last <= first or now - seconds[last] < least_age or (least_age and logits[-1] > 0):
            return None
        ended = max(1 - float(self._readings[index].event[0]) for index in range(last, len(window)))
        confidence = LOGIT_WEIGHT * min(float(logits[first + 1 : last + 1].mean()), SURE_LOGIT)
        confidence += ENDED_WEIGHT * math.log((ended + 0.01) / (1.01 - ended))
        figures = self._readings[-1].summary[1:] + 1e-12
        return Stroke(
            float(seconds[first]),
            float(seconds[last]),
            drawn_path(window[first : last + 1, :TRACK]),
            np.sqrt(figures / figures.sum()),
            evidence,
            confidence,
            ended,
            self._readings[last].hand[:2],
        )


def _best_run(weights: Floats, may_end: Floats) -> tuple[int, int, float]:
    """The run of steps with the largest sum: the step before it, its last step, and the sum.

    It is empty if it is only the tail of a better run, which ended too long ago.
    """
    totals = np.concatenate([[0], np.cumsum(weights)])
    sums = totals[1:] - np.minimum.accumulate(totals[:-1])
    last = int(np.where(may_end, sums, -np.inf).argmax())
    first = max(0, int(totals[: last + 1].argmin()) - 1)
    is_stale = sums[last] < STALE_SHARE * sums[first : last + 1].max()
    return last if is_stale and sums[last] > 0 else first, last, float(sums[last])
