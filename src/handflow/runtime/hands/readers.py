"""The two ways to score a followed hand: by how it has moved, and by the shape that it holds."""

import cmath
import math
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple, Protocol

import cv2
import numpy as np

from handflow.arrays import Floats, Image
from handflow.runtime.graph import Graph
from handflow.runtime.hands import tracks
from handflow.runtime.hands.detections import CROP_PALMS, CROP_PIXELS
from handflow.runtime.hands.following import TrackingSession
from handflow.runtime.hands.tracks import Track
from handflow.terms import View
from handflow.video.frame import Frame

HELD_SECONDS, LOOKS = 0.36, 3  # A pose is seen in this many looks, spread over this long.
STEADY_PALMS = 0.5  # How far a hand that holds a pose may stray from one look to the next.
SMALLEST_PALM_PIXELS = 8
_FROM_CROP = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP


class HandScores(NamedTuple):
    track: Track
    scores: Floats  # With `none` first.
    start: float
    end: float


class Reader(Protocol):
    def read(self, follower: TrackingSession, frame: Frame | None) -> Iterator[HandScores]:
        """After each of the follower's steps. There is no frame once the video is over."""
        ...


class MovementReader:
    def __init__(self, head: Graph, view: View) -> None:
        self._head, self._view, self._state = head, view, head.zeros("state")

    def read(self, follower: TrackingSession, frame: Frame | None) -> Iterator[HandScores]:
        tracker = follower.tracker
        if not any(tracker.slots):
            return
        observations = tracker.observations(follower.aspect, self._view is View.FIRST_PERSON)
        if self._view.reverses_sides:
            observations *= tracks.MIRROR
        self._state[:, [not track or track.born == tracker.seconds for track in tracker.slots]] = 0
        scores, timing, self._state = self._head.run(observations, self._state)
        for track, row, (since_start, since_end) in zip(tracker.slots, scores, timing.tolist(), strict=True):
            if track:
                yield HandScores(track, row, tracker.seconds - max(0, since_start), tracker.seconds - max(0, since_end))


class Look(NamedTuple):
    scores: Floats  # With `none` first, which counts what is not a hand too.
    is_hand: float
    place: complex  # Where the classifier would put the palm, and its size, in frame heights.
    size: float
    shape: Floats  # Describes the hand's shape, for taught poses.


def look_at(
    classifier: Graph, image: Image, place: complex, size: float, mirrored: bool = False, radians: float = 0
) -> Look:
    height, width = image.shape[:2]
    # Shrinking by more than two in one go would alias the fingers.
    side = CROP_PIXELS * (2 if CROP_PALMS * size * height > 1.5 * CROP_PIXELS else 1)
    # Where a step of one palm to the right, and one down, in the crop lead in the frame.
    down = 1j * cmath.rect(size, radians)
    right = down * (1j if mirrored else -1j)
    scale = CROP_PALMS * height / side
    corner = place * height + complex(width - 1, height - 1) / 2 - (right + down) * scale * (side - 1) / 2
    matrix = np.array([right * scale, down * scale, corner])
    crop = cv2.warpAffine(image, np.stack([matrix.real, matrix.imag]), (side, side), flags=_FROM_CROP)
    crop = cv2.resize(crop, (CROP_PIXELS, CROP_PIXELS), interpolation=cv2.INTER_AREA)
    scores, correction, shape = classifier.run(crop)
    (x, y, growth), no_hand = correction.tolist(), float(scores[0])
    scores[1] += no_hand
    return Look(scores[1:], 1 - no_hand, place + x * right + y * down, size * math.exp(min(growth, 1)), shape)


class PoseReader:
    """Looks at each steady hand a few times a second. A pose scores no better than its worse looks."""

    def __init__(self, classifier: Graph) -> None:
        self._classifier = classifier
        self._looks: dict[Track, deque[tuple[float, complex, Look]]] = {}

    def read(self, follower: TrackingSession, frame: Frame | None) -> Iterator[HandScores]:
        seconds = follower.tracker.seconds
        self._looks = {track: self._looks.get(track, deque(maxlen=LOOKS)) for track in follower.tracker.tracks}
        for track, looks in self._looks.items():
            if looks and seconds - looks[-1][0] < HELD_SECONDS / (LOOKS - 1):
                continue
            strayed = looks and abs(track.place - looks[-1][1]) > STEADY_PALMS * track.size
            if strayed or not (frame and self._is_shown(track, seconds, len(frame.image))):
                looks.clear()
                continue
            place, size = (
                (looks[-1][2].place + track.place - looks[-1][1], looks[-1][2].size)
                if looks and looks[-1][2].is_hand > 0.5
                else (track.place, track.size)
            )
            look = look_at(self._classifier, frame.image, (place + track.place) / 2, math.sqrt(size * track.size))
            looks.append((seconds, track.place, look))
            if len(looks) == LOOKS:
                scores = np.prod([each.scores for _, _, each in looks], axis=0) ** (1 / LOOKS)
                scores[0] = max(0, 1 - scores[1:].sum())
                yield HandScores(track, scores, looks[0][0], seconds)

    @staticmethod
    def _is_shown(track: Track, seconds: float, frame_height: int) -> bool:
        is_steady = abs(track.velocity) * HELD_SECONDS < 2 * STEADY_PALMS
        return (
            track.is_reported(seconds)
            and track.is_raised
            and is_steady
            and track.size * frame_height >= SMALLEST_PALM_PIXELS
        )
