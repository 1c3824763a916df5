"""Scores at every step become one event a gesture."""

import math
from dataclasses import dataclass

from handflow.runtime.followers import Reading
from handflow.runtime.model_file import Manifest

REARM_SCORE = 0.25
REPEAT_SECONDS = 1.0
QUIET_SECONDS = 0.35  # No hand makes two gestures faster than this.
GOING_ON_SECONDS = 0.1  # A gesture that ended longer ago is over.


@dataclass(frozen=True)
class Event:
    """A gesture. `start` and `end` are the network's estimates, and `at` is the frame that fired, all in seconds."""

    label: str
    score: float
    start: float
    end: float
    at: float


class Spotter:
    def __init__(self, manifest: Manifest, first_seconds: float) -> None:
        self._manifest = manifest
        self._last = Event("", 0, start=first_seconds, end=first_seconds, at=-math.inf)
        self._fired_at: dict[str, float] = {}
        self._spent: set[int] = set()  # Labels whose score has stayed up since they fired.
        self._repeat_seconds = REPEAT_SECONDS

    def spot(self, reading: Reading, seconds: float) -> Event | None:
        self._spent = {index for index in self._spent if reading.event[index] > REARM_SCORE}
        index = int(reading.event[1:].argmax()) + 1
        label, score = self._manifest.labels[index], float(reading.event[index])
        if score < self._manifest.thresholds[label] or seconds - self._last.at < QUIET_SECONDS:
            return None
        since_start, since_end = (max(0.0, each) for each in reading.timing.tolist())
        start = max(seconds - since_start, self._last.end)
        repeats, since_fired = label in self._manifest.repeating, seconds - self._fired_at.get(label, -math.inf)
        if index in self._spent:
            if not (repeats and since_fired >= self._repeat_seconds and since_end < GOING_ON_SECONDS):
                return None
        elif repeats and since_fired < REPEAT_SECONDS:
            return None
        else:
            # A slow circle fires once a turn.
            self._repeat_seconds = max(REPEAT_SECONDS, seconds - start)
        self._spent.add(index)
        self._fired_at[label] = seconds
        self._last = Event(label, score, start, max(start, seconds - since_end), seconds)
        return self._last
