"""Two opinions on a movement: the event head's, from a hand's track, and the motion stream's, from the picture.

They err in different ways. The motion stream sees blurred and far hands, but takes a cat for one, and misses small
strokes. Their log odds are added, so a gesture fires when both lean towards it, or when one is sure.
"""

import math
from collections.abc import Iterator

import numpy as np

from handflow.arrays import Floats
from handflow.motion.flicker import Flicker
from handflow.motion.pictures import small_grey, working_size
from handflow.runtime.hands.following import TrackingSession
from handflow.runtime.hands.readers import HandScores, MovementReader
from handflow.runtime.hands.tracks import Track
from handflow.runtime.steps import Reading, StepSession
from handflow.video.frame import Frame

DOUBT, CERTAINTY = -2.5, 5.0  # The range of each one's log odds. Without a floor, either could veto the other.
WEIGHT = 0.7
FADING_A_SECOND = 5.0  # The two do not peak on the same step.
TRAVEL_SECONDS, LEAST_TRAVEL = 0.8, 0.2


def log_odds(scores: Floats) -> Floats:
    odds: Floats = np.clip(np.log((scores[1:] + 1e-6) / (1 + 1e-6 - scores[1:])), DOUBT, CERTAINTY)
    return odds


class FusedReader:
    def __init__(self, head: MovementReader, motion: StepSession) -> None:
        self._head, self._motion, self._flicker = head, motion, Flicker()
        self._seconds = -math.inf
        self._seen: Floats | float = DOUBT
        self._timing: Reading | None = None
        self._followed: dict[Track, tuple[Floats | float, float]] = {}  # Each track's log odds, and its travel.

    def read(self, follower: TrackingSession, frame: Frame | None) -> Iterator[HandScores]:
        # The tracker's own step has a ceiling, and scores must fade across a break in the video too.
        elapsed, self._seconds = follower.tracker.seconds - self._seconds, follower.tracker.seconds
        self._seen = np.maximum(self._seen - FADING_A_SECOND * elapsed, DOUBT)
        if reading := self._read_motion(follower) if frame else self._motion.hold():
            self._seen, self._timing = np.maximum(self._seen, log_odds(reading.event)), reading
        reads, before = list(self._head.read(follower, frame)), self._followed
        self._followed = {}
        for track, scores, _, _ in reads:
            odds, travel = before.get(track, (DOUBT, 0))
            travel = max(travel * math.exp(-elapsed / TRAVEL_SECONDS), track.confidence * min(track.travel, 2))
            self._followed[track] = np.maximum(odds - FADING_A_SECOND * elapsed, log_odds(scores)), travel
        if not reads:
            return
        odds, travels = map(np.array, zip(*self._followed.values(), strict=True))
        # What the motion stream saw was made by one hand at most, and by none if no hand has moved.
        makers = (odds + 2 * travels[:, None]).argmax(axis=0)
        seen = np.where(
            (makers == np.arange(len(reads))[:, None]) & (travels[:, None] > LEAST_TRAVEL), self._seen, DOUBT
        )
        fused = np.exp(WEIGHT * (odds + seen)) - math.exp(WEIGHT * 2 * DOUBT)
        for read, row, own, other in zip(reads, fused, odds, seen, strict=True):
            start, end, best = read.start, read.end, row.argmax()
            if self._timing and other[best] > own[best]:
                start, end = (self._timing.seconds - np.maximum(self._timing.timing, 0)).tolist()
            yield HandScores(read.track, np.append(1, row) / (1 + row.sum()), start, end)

    def _read_motion(self, follower: TrackingSession) -> Reading | None:
        picture = self._flicker.removed(small_grey(follower.picture, working_size(follower.aspect)))
        return self._motion.read(Frame(follower.tracker.seconds, picture.view))
