"""Recognition on frames as they arrive."""

import math
import numbers
from collections.abc import Iterable

import numpy as np

from handflow.arrays import Image
from handflow.errors import HandflowError
from handflow.runtime.followers import Follower, Reading
from handflow.runtime.model_file import Manifest
from handflow.runtime.spotting import Event, Spotter
from handflow.terms import NONE, View
from handflow.video.frame import Frame

SMALLEST_SIDE = 16


class Stream:
    """Follows one video. Make one with `Model.stream`, and use it from one thread at a time."""

    def __init__(self, manifest: Manifest, follower: Follower, view: View) -> None:
        self._manifest, self._follower, self._view = manifest, follower, view
        self._spotter: Spotter | None = None
        self._reading: Reading | None = None
        self._seconds = -math.inf

    def push(self, rgb_frame: Image, seconds: float) -> list[Event]:
        """Take a uint8 height x width x 3 frame and its time on any clock. Events are timed on that clock."""
        _check_frame(rgb_frame)
        if not isinstance(seconds, numbers.Real) or not math.isfinite(seconds):
            raise HandflowError(f"seconds must be a finite number, not {seconds!r}")
        if seconds < self._seconds:
            raise HandflowError(
                f"seconds went back from {self._seconds} to {seconds}; start a new stream for a new video"
            )
        return self.take(Frame(float(seconds), lambda: rgb_frame))

    def take(self, frame: Frame) -> list[Event]:
        """`push`, for a frame from handflow's own readers."""
        self._seconds = frame.seconds
        self._spotter = self._spotter or Spotter(self._manifest, frame.seconds)
        reading = self._follower.read(frame)
        return self._advance([reading]) if reading else []

    def finish(self) -> list[Event]:
        """Say that the video is over, so that a gesture which ends on the last frame still fires."""
        return self._advance(self._follower.finish())

    @property
    def scores(self) -> dict[str, float]:
        """For each label and `none`, the probability that it has just been made."""
        return self._by_label(self._reading and self._reading.event)

    @property
    def summary(self) -> dict[str, float]:
        """For each label and `none`, the probability that it was the last gesture made."""
        return self._by_label(self._reading and self._reading.summary)

    @property
    def hand(self) -> tuple[float, float] | None:
        """Roughly where a hand is moving, in shares of the frame's width and height from its top left."""
        if self._reading is None or self._reading.hand[2] < 0.5:
            return None
        x, y = self._reading.hand[:2].tolist()
        return 0.5 + (-x if self._view.reverses_sides else x), 0.5 + y

    def _by_label(self, scores: Image | None) -> dict[str, float]:
        labels = self._manifest.labels
        if scores is None:
            return {label: float(label == NONE) for label in labels}
        return dict(zip(labels, scores.tolist(), strict=True))

    def _advance(self, readings: Iterable[Reading]) -> list[Event]:
        events = []
        for reading in readings:
            self._reading = reading
            if self._spotter and (event := self._spotter.spot(reading, self._seconds)):
                events.append(event)
        return events


def _check_frame(frame: object) -> None:
    wanted = "a frame must be a uint8 NumPy array of height x width x 3, in RGB"
    if not isinstance(frame, np.ndarray):
        raise HandflowError(f"{wanted}, not {type(frame).__name__}")
    if frame.dtype != np.uint8 or frame.ndim != 3 or frame.shape[2] != 3:
        raise HandflowError(f"{wanted}, not {frame.dtype} of shape {frame.shape}")
    if min(frame.shape[:2]) < SMALLEST_SIDE:
        raise HandflowError(f"a frame must be at least {SMALLEST_SIDE} pixels each way, not of shape {frame.shape}")
