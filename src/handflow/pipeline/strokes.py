"""Cuts strokes out of the steps."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from handflow.motion.paths import PRESENCE, TRACK
from handflow.pipeline.inputs import Reading
from handflow.pipeline.paths import drawn_path
from handflow.pipeline.tracing.control import call, input_shape, when
from handflow.pipeline.tracing.memory import Memory
from handflow.pipeline.tracing.tensors import FAR, Tensor, arange, concat, joined, log, maximum, minimum, where
from handflow.runtime.taught import strokes


class Stroke(NamedTuple):
    start: Tensor
    end: Tensor
    path: Tensor
    confidence: Tensor
    ended: Tensor
    place: Tensor


class StrokeDetector:
    def __init__(self, memory: Memory, segmenter: bytes) -> None:
        self._segmenter, (self._steps, features) = segmenter, input_shape(segmenter, "features")
        self._window, self._seconds = memory.kept(0, self._steps, features), memory.moment(self._steps)
        self._ended, self._places = memory.kept(0, self._steps), memory.kept(0, self._steps, 2)
        self._count, self._moved, self._checked = memory.kept(0), memory.moment(), memory.moment()

    def take(self, reading: Reading) -> Tensor:
        """Whether it is time to look for a stroke."""
        self._window.set(concat(self._window[1:], reading.features[None]))
        self._seconds.set(joined(self._seconds[1:], 0))
        self._ended.set(joined(self._ended[1:], 1 - reading.event[0]))
        self._places.set(concat(self._places[1:], reading.hand[None, :2]))
        self._count.set(minimum(self._count + 1, self._steps))
        self._moved.set(0, reading.features[PRESENCE] > strokes.FAINTEST)
        is_due = -self._checked >= strokes.CHECK_SECONDS
        self._checked.set(0, is_due)
        return is_due

    @contextmanager
    def latest(self, least_age: float, most_age: float) -> Iterator[Stroke]:
        """The block runs if there is one."""
        now, used = self._seconds[-1], slice(self._steps - self._count, None)
        with when((self._count > 0) & (now - self._moved <= most_age)):
            seconds, window = self._seconds[used], self._window[used]
            logits, may_end = call(self._segmenter, self._window)[0][used] + strokes.LEANING, seconds >= now - most_age
            run = _best_run(logits, may_end)
            moving = _best_run(where(window[:, PRESENCE] > strokes.FAINTEST, 0.1, -0.1), may_end)
            run = where(run[2] < strokes.LEAST_EVIDENCE, moving, run)
            first, last = run[0], run[1]
            is_over = (now - seconds[last] >= least_age) & ((logits[-1] <= 0) | (not least_age))
            with when((last > first) & is_over):
                ended = self._ended[used][last:].max()
                confidence = strokes.LOGIT_WEIGHT * minimum(logits[first + 1 : last + 1].mean(), strokes.SURE_LOGIT)
                confidence += strokes.ENDED_WEIGHT * log((ended + 0.01) / (1.01 - ended))
                path = drawn_path(window[first : last + 1, :TRACK], self._steps)
                yield Stroke(seconds[first], seconds[last], path, confidence, ended, self._places[used][last])


def _best_run(weights: Tensor, may_end: Tensor) -> Tensor:
    totals, steps = joined(np.zeros(1), weights.cumsum()), arange(weights.shape[0])
    sums = totals[1:] - (totals[:-1] + FAR * (steps > steps[:, None])).min(1)
    last = where(may_end, sums, -FAR).argmax()
    first, best = maximum(0, totals[: last + 1].argmin() - 1), sums[last]
    is_stale = (best < strokes.STALE_SHARE * sums[first : last + 1].max()) & (best > 0)
    return joined(where(is_stale, last, first), last, best)
