"""Frames become tracks: when to look, where to look, and what the detector then sees."""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from handflow.arrays import Image
from handflow.motion.inputs import GAP_SECONDS, SHORTEST_STEP_SECONDS
from handflow.runtime.graph import Graph
from handflow.runtime.hands import detections as columns
from handflow.runtime.hands.detections import HEIGHT, WIDTH
from handflow.runtime.hands.tracks import CONTINUING_SCORE, STARTING_SCORE, Tracker
from handflow.runtime.hands.zoom import Activity, Box, Window, framing
from handflow.video.frame import Frame

STILL_HAND_SECONDS, STILL_SCENE_SECONDS = 0.13, 0.8  # Between steps, while nothing moves.
REACH_PALMS, REACHING_SECONDS = 2.6, 0.5
WORKING_PIXELS = 400 * 300  # Frames are halved until they are no larger. The closest zoom then loses little.


class TrackingSession:
    """Follows the hands in one video."""

    def __init__(self, detector: Graph) -> None:
        self.tracker, self.aspect = Tracker(), 0.0
        self._detector, self._checked = detector, -math.inf
        self._pictures = np.zeros((2, HEIGHT, WIDTH, 3), np.uint8)
        self._activity, self.skips_slow_hands = Activity(1), True
        self._window: Window | None = None
        self.picture = self._pictures[0]  # The last step's whole frame, made small.

    def step(self, frame: Frame) -> bool:
        """Whether the tracks were updated."""
        seconds, tracker = frame.seconds, self.tracker
        if seconds - self._checked < SHORTEST_STEP_SECONDS:
            return False
        if self.skips_slow_hands and seconds - tracker.seconds < tracker.spacing_seconds:
            self._checked = seconds  # So that the frames it uses are among those that a thinning reader gives.
            return False
        rough = frame.rough
        aspect = rough.shape[1] / rough.shape[0]
        if seconds - self._checked > GAP_SECONDS or abs(aspect - self.aspect) > 0.02:
            self.aspect, self._activity, self._window = aspect, Activity(aspect), None
            tracker.slots = [None] * len(tracker.slots)
        self._checked = seconds
        patience = STILL_HAND_SECONDS if any(tracker.slots) else STILL_SCENE_SECONDS
        if not self._activity.notices(rough, seconds) and self._window and seconds - tracker.seconds < patience:
            return False
        self._activity.keep()
        image, window = halved(frame.image), framing(self._boxes(seconds), aspect, self._window)
        if window == self._window:
            self._pictures[1] = self._pictures[0]
        else:
            window.cut(self.picture if self._window else image, self._pictures[1])
        window.cut(image, self._pictures[0])
        self._window, self.picture = window, image
        tracker.update(detected(self._detector, self._pictures, window), seconds)
        return True

    def _boxes(self, seconds: float) -> Iterator[Box]:
        """With nothing moving there are none, and the whole frame is searched."""
        if moving := self._activity.box(seconds):
            yield moving
            for track in self.tracker.tracks:
                if seconds - track.seen < REACHING_SECONDS and track.is_raised and track.confidence > STARTING_SCORE:
                    x, y, reach = track.place.real, track.place.imag, REACH_PALMS * track.size
                    yield x - reach, y - reach, x + reach, y + reach
                    yield track.neck.real, track.neck.imag - reach / 2, track.neck.real, track.neck.imag


def halved(image: Image) -> Image:
    """Always a copy, since the caller may fill the same array with the next frame."""
    small = image
    while small.shape[0] * small.shape[1] > WORKING_PIXELS and min(small.shape[:2]) > 1:
        height, width = small.shape[0] // 2, small.shape[1] // 2
        small = cv2.resize(small[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)
    return image.copy() if small is image else small


def detected(detector: Graph, pictures: Image, window: Window) -> list[list[float]]:
    """In frame heights from the frame's middle."""
    scale = window.height / HEIGHT
    found = [each for each in detector.run(pictures)[0].tolist() if each[columns.SCORE] >= CONTINUING_SCORE]
    for each in found:
        each[columns.X] = window.x + (each[columns.X] - WIDTH / 2) * scale
        each[columns.Y] = window.y + (each[columns.Y] - HEIGHT / 2) * scale
        each[columns.SIZE] *= scale
    return found
