"""For `stream` models: scores of the whole picture become events."""

import numpy as np

from handflow.pipeline.events import Gestures
from handflow.pipeline.inputs import Reading
from handflow.pipeline.tracing.control import when
from handflow.pipeline.tracing.memory import Memory
from handflow.pipeline.tracing.tensors import BOOL, joined, maximum
from handflow.runtime.picture_events import GOING_ON_SECONDS, QUIET_SECONDS, REARM_SCORE, REPEAT_SECONDS


class PictureEventDecoder:
    def __init__(self, memory: Memory, gestures: Gestures) -> None:
        self._gestures, self._labels = gestures, np.arange(count := len(gestures.manifest.labels))
        self._fired_at, self._spent = memory.moment(count), memory.kept(0, count, kind=BOOL)
        self._last_end, self._repeat_seconds = memory.kept(0, times=True), memory.kept(REPEAT_SECONDS)
        self._scores = memory.stage("scores", count)

    def spot(self, reading: Reading) -> None:
        self._scores.set(reading.event)
        self._spent.set(self._spent & (reading.event > REARM_SCORE))
        label, span = reading.event[1:].argmax() + 1, -maximum(reading.timing, 0)
        score, is_spent = reading.event[label], self._spent[label]
        repeats, since_fired = self._gestures.repeats(label), -self._fired_at[label]
        again = is_spent & repeats & (since_fired >= self._repeat_seconds) & (-span[1] < GOING_ON_SECONDS)
        anew = ~is_spent & ~(repeats & (since_fired < REPEAT_SECONDS))
        is_ready = (score >= self._gestures.thresholds[label]) & (-self._fired_at.max() >= QUIET_SECONDS)
        with when(is_ready & (again | anew)):
            start, own = maximum(span[0], self._last_end), label.equals(self._labels)
            self._repeat_seconds.set(maximum(REPEAT_SECONDS, -start), anew)
            self._spent.set(self._spent | own)
            self._fired_at.set(0, own)
            self._last_end.set(maximum(start, span[1]))
            self._gestures.fire(label, score, joined(start, self._last_end))
