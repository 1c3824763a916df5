"""Detections become tracks, one for each hand. Places are x + iy, in frame heights from the frame's middle."""

import math
from itertools import count

import numpy as np

from handflow.arrays import Floats
from handflow.motion.inputs import CREEPING_STEP_SECONDS, SHORTEST_STEP_SECONDS
from handflow.runtime.hands import detections as columns
from handflow.runtime.hands.detections import COLUMNS, MOST_HANDS

CONTINUING_SCORE, STARTING_SCORE, REPORTED_SCORE = 0.12, 0.27, 0.28
REPORTED_SECONDS, KEPT_SECONDS = 0.2, 1.2  # After a hand was last seen.
LONGEST_STEP_SECONDS = 0.2
HANGING = 0.45  # Of a hand's axis, downwards.
ANCHOR_SECONDS = (0.35, 1.5)
SLOW_PALMS_A_SECOND, SPEED_SECONDS = 1.6, 0.25  # A hand is slow until it has been faster, and again once that fades.

# An observation is what an event head takes of a track: its last detection, with a score of 0 if it was missed, then:
ELAPSED, AGE, MISSING, HALF_WIDTH, FIRST_PERSON = range(COLUMNS, COLUMNS + 5)
MOVED = slice(COLUMNS + 5, COLUMNS + 7)  # Since it was last seen, in palm lengths.
FROM_ANCHORS = slice(COLUMNS + 7, COLUMNS + 13)  # x, y and log size, from their running means.
PARTNER_FLOW = slice(COLUMNS + 13, COLUMNS + 15)  # Of the same person's other hand.
OBSERVED = COLUMNS + 15
MIRROR = np.concatenate([columns.MIRROR, np.ones(OBSERVED - COLUMNS, np.float32)])
MIRROR[[columns.X, MOVED.start, FROM_ANCHORS.start, FROM_ANCHORS.start + 3, PARTNER_FLOW.start]] = -1
_NO_CHANGE = [0.0] * (columns.CHANGES.stop - columns.CHANGES.start)


def _vector(detection: list[float], part: slice) -> complex:
    return complex(*detection[part])


class Track:
    def __init__(self, identity: int, detection: list[float], seconds: float) -> None:
        self.id, self.born = identity, seconds
        self.place, self.size, self.confidence = _vector(detection, columns.PLACE), detection[columns.SIZE], 0.0
        self.neck = self.place + _vector(detection, columns.NECK) * self.size
        self._anchors = [(self.place, math.log(self.size))] * len(ANCHOR_SECONDS)
        self.recent_speed = 4 * SLOW_PALMS_A_SECOND
        self.see(detection, seconds, LONGEST_STEP_SECONDS)

    def see(self, detection: list[float], seconds: float, elapsed: float) -> None:
        place, score = _vector(detection, columns.PLACE), detection[columns.SCORE]
        self.detection, self.seen, self.moved = detection, seconds, (place - self.place) / self.size
        self.place, self.flow = place, _vector(detection, columns.FLOW)
        self.velocity = self.flow / elapsed  # In palm lengths a second.
        speed = max(abs(self.flow), abs(_vector(detection, columns.TIP_FLOW))) / elapsed
        self.recent_speed = max(speed, self.recent_speed * math.exp(-elapsed / SPEED_SECONDS))
        self.size += (detection[columns.SIZE] - self.size) * 0.6
        self.neck += (place + _vector(detection, columns.NECK) * self.size - self.neck) * 0.3
        self.confidence += (score - self.confidence) * (0.7 if score > self.confidence else 0.25)
        shares = [1 - math.exp(-elapsed / each) for each in ANCHOR_SECONDS]
        self._anchors = [
            (there + (place - there) * share, scale + (math.log(self.size) - scale) * share)
            for (there, scale), share in zip(self._anchors, shares, strict=True)
        ]

    def miss(self) -> None:
        self.detection[columns.SCORE], self.detection[columns.CHANGES] = 0, _NO_CHANGE
        self.moved = self.flow = 0j
        self.confidence *= 0.8

    def mismatch(self, detection: list[float], seconds: float, elapsed: float) -> float:
        """Under 1 if the detection may be this hand."""
        place, size = _vector(detection, columns.PLACE), detection[columns.SIZE]
        flow, missing = _vector(detection, columns.FLOW), max(0, seconds - self.seen - elapsed)
        expected = self.place + self.velocity * self.size * min(seconds - self.seen, LONGEST_STEP_SECONDS)
        gap = min(abs(place - flow * size - self.place), abs(place - expected)) * 2 / (size + self.size)
        leeway = 1.5 + 0.4 * (abs(flow) + abs(self.velocity) * elapsed) + 4 * min(missing, 0.4)
        return gap / leeway + 0.6 * abs(math.log(size / self.size)) + 0.2 * (missing > 0.01)

    def is_reported(self, seconds: float) -> bool:
        return self.confidence >= REPORTED_SCORE and seconds - self.seen <= REPORTED_SECONDS

    @property
    def is_raised(self) -> bool:
        return self.detection[columns.AXIS][1] < HANGING

    @property
    def travel(self) -> float:
        """How far it has lately come, in palm lengths, towards the camera too."""
        x, y, grown = self.from_anchors()[:3]
        return math.hypot(x, y, 3 * grown)

    def shares_a_body_with(self, other: Track) -> bool:
        return abs(self.neck - other.neck) < 1.5 * (self.size + other.size)

    def from_anchors(self) -> list[float]:
        offsets = [((self.place - there) / self.size, math.log(self.size) - scale) for there, scale in self._anchors]
        return [value for offset, grown in offsets for value in (offset.real, offset.imag, grown)]


class Tracker:
    """A track keeps its slot for as long as it lasts, so that a network can keep its state in the same row."""

    def __init__(self) -> None:
        self.slots: list[Track | None] = [None] * MOST_HANDS
        self.seconds, self.elapsed = -math.inf, LONGEST_STEP_SECONDS
        self._ids = count(1)

    @property
    def tracks(self) -> list[Track]:
        return [track for track in self.slots if track]

    @property
    def spacing_seconds(self) -> float:
        """The least time until the next step. While every hand is slow, half of the steps say as much."""
        speeds = [each.recent_speed for each in self.tracks if self.seconds - each.seen <= SPEED_SECONDS]
        return CREEPING_STEP_SECONDS if speeds and max(speeds) < SLOW_PALMS_A_SECOND else SHORTEST_STEP_SECONDS

    def update(self, detections: list[list[float]], seconds: float) -> None:
        """The detections are in frame heights, the surest first."""
        self.seconds, self.elapsed = seconds, min(seconds - self.seconds, LONGEST_STEP_SECONDS)
        self.slots = [each if each and seconds - each.seen <= KEPT_SECONDS else None for each in self.slots]
        unclaimed, waiting = dict(enumerate(distinct(detections))), self.tracks
        pairs = [
            (mismatch - 0.5 * detection[columns.SCORE], index, track.id, track)
            for index, detection in unclaimed.items()
            for track in waiting
            if (mismatch := track.mismatch(detection, seconds, self.elapsed)) < 1
        ]
        for _, index, _, track in sorted(pairs):
            if index in unclaimed and track in waiting:
                track.see(unclaimed.pop(index), seconds, self.elapsed)
                waiting.remove(track)
        for track in waiting:
            track.miss()
        for detection in unclaimed.values():
            worth = [each.confidence if each else -1.0 for each in self.slots]
            # In a crowd, a hand that moves matters more than one that hangs.
            claim = detection[columns.SCORE] * min(0.7 + abs(_vector(detection, columns.FLOW)), 1.5)
            if detection[columns.SCORE] >= STARTING_SCORE and claim > min(worth):
                self.slots[worth.index(min(worth))] = Track(next(self._ids), detection, seconds)

    def hold(self, elapsed: float) -> None:
        """A step in which the hands that were last seen keep still."""
        seen = [each.detection.copy() for each in self.tracks if each.seen == self.seconds]
        for detection in seen:
            detection[columns.CHANGES] = _NO_CHANGE
        self.update(seen, self.seconds + elapsed)

    def observations(self, aspect: float, first_person: bool) -> Floats:
        """A row for each slot."""
        rows, tracks = np.zeros((MOST_HANDS, OBSERVED), np.float32), self.tracks
        for row, track in zip(rows, self.slots, strict=True):
            if track:
                others = (each.flow for each in tracks if each is not track and each.shares_a_body_with(track))
                partner = max(others, key=abs, default=0j)
                times = self.elapsed, self.seconds - track.born, self.seconds - track.seen
                moved = track.moved.real, track.moved.imag
                row[:] = (
                    *track.detection,
                    *times,
                    aspect / 2,
                    first_person,
                    *moved,
                    *track.from_anchors(),
                    partner.real,
                    partner.imag,
                )
        return rows


def distinct(detections: list[list[float]]) -> list[list[float]]:
    """A large hand can make two peaks."""
    kept: list[list[float]] = []
    for each in detections:
        place, size = _vector(each, columns.PLACE), each[columns.SIZE]
        if each[columns.SCORE] >= CONTINUING_SCORE and not any(
            abs(place - _vector(other, columns.PLACE)) < 0.8 * max(size, other[columns.SIZE]) for other in kept
        ):
            kept.append(each)
    return kept
