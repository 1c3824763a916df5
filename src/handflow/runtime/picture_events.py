"""For model files of format 1: scores of the whole picture, at every step, become one event a gesture."""

import math
from collections.abc import Iterable, Mapping

from handflow.runtime.events import Event
from handflow.runtime.model_file import Manifest
from handflow.runtime.steps import NetworkSession, Reading
from handflow.terms import View
from handflow.video.frame import Frame

REARM_SCORE = 0.25
REPEAT_SECONDS = 1.0
QUIET_SECONDS = 0.35  # No hand makes two gestures faster than this.
GOING_ON_SECONDS = 0.1  # A gesture that ended longer ago is over.


class PictureEventDecoder:
    def __init__(self, manifest: Manifest, first_seconds: float, thresholds: Mapping[str, float]) -> None:
        self._manifest, self._thresholds = manifest, thresholds
        self._last = Event("", 0, start=first_seconds, end=first_seconds, at=-math.inf)
        self._fired_at: dict[str, float] = {}
        self._spent: set[int] = set()  # Labels whose score has stayed up since they fired.
        self._repeat_seconds = REPEAT_SECONDS

    def spot(self, reading: Reading, seconds: float) -> Event | None:
        self._spent = {index for index in self._spent if reading.event[index] > REARM_SCORE}
        index = int(reading.event[1:].argmax()) + 1
        label, score = self._manifest.labels[index], float(reading.event[index])
        if score < self._thresholds.get(label, math.inf) or seconds - self._last.at < QUIET_SECONDS:
            return None
        # Once a video is over, the network runs on ahead of its last frame.
        ahead = max(0.0, reading.seconds - seconds)
        since_start, since_end = (max(0.0, each - ahead) for each in reading.timing.tolist())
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


class PictureSession:
    """A model that scores the whole picture, and follows no hands, run along one video."""

    def __init__(
        self, manifest: Manifest, thresholds: Mapping[str, float], follower: NetworkSession, view: View
    ) -> None:
        self._manifest, self._thresholds, self._follower, self._view = manifest, thresholds, follower, view
        self._decoder: PictureEventDecoder | None = None
        self._reading: Reading | None = None

    def take(self, frame: Frame) -> list[Event]:
        self._decoder = self._decoder or PictureEventDecoder(self._manifest, frame.seconds, self._thresholds)
        reading = self._follower.read(frame)
        return self._advance([reading], frame.seconds) if reading else []

    def finish(self, seconds: float) -> list[Event]:
        return self._advance(self._follower.finish(), seconds)

    @property
    def scores(self) -> list[dict[str, float]]:
        return [self._manifest.by_label(self._reading and self._reading.event)]

    @property
    def summaries(self) -> list[dict[str, float]]:
        return [self._manifest.by_label(self._reading and self._reading.summary)]

    @property
    def moving_hand(self) -> tuple[float, float] | None:
        if self._reading is None or self._reading.hand[2] < 0.5:
            return None
        x, y = self._reading.hand[:2].tolist()
        return 0.5 + (-x if self._view.reverses_sides else x), 0.5 + y

    def _advance(self, readings: Iterable[Reading], seconds: float) -> list[Event]:
        events = []
        for reading in readings:
            self._reading = reading
            if self._decoder and (event := self._decoder.spot(reading, seconds)):
                events.append(event)
        return events
