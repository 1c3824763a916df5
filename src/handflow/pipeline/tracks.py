"""Detections become tracks. Each of a Track's fields is an array here, with a row for each slot."""

import numpy as np

from handflow.motion.inputs import CREEPING_STEP_SECONDS, SHORTEST_STEP_SECONDS
from handflow.pipeline.tracing.control import Variable, repeat, when
from handflow.pipeline.tracing.memory import Memory
from handflow.pipeline.tracing.tensors import (
    BOOL,
    FAR,
    Tensor,
    Value,
    cast,
    concat,
    exp,
    expanded,
    log,
    maximum,
    minimum,
    where,
)
from handflow.runtime.hands import detections as columns
from handflow.runtime.hands import tracks
from handflow.runtime.hands.detections import CANDIDATES, COLUMNS, MOST_HANDS
from handflow.runtime.hands.tracks import LONGEST_STEP_SECONDS

SLOTS = np.arange(MOST_HANDS)
_KEPT_IF_MISSED = np.ones(COLUMNS)
_KEPT_IF_MISSED[columns.SCORE] = _KEPT_IF_MISSED[columns.CHANGES] = 0


def by_slot(*parts: Value) -> Tensor:
    return concat(*(cast(each).reshape(MOST_HANDS, -1) for each in parts), axis=1)


def share_a_body(neck: Tensor, size: Tensor, other_neck: Tensor, other_size: Tensor) -> Tensor:
    return (neck - other_neck).length() < 1.5 * (size + other_size)


class Tracker:
    def __init__(self, memory: Memory) -> None:
        self.seconds, self.seen, self._born = memory.moment(), memory.moment(MOST_HANDS), memory.moment(MOST_HANDS)
        self.ids, self._last_id = memory.kept(0, MOST_HANDS), memory.kept(0)  # An empty slot's is 0.
        self.detection, self.size = memory.kept(0, MOST_HANDS, COLUMNS), memory.kept(1, MOST_HANDS)
        self.confidence, self._recent_speed = memory.kept(0, MOST_HANDS), memory.kept(0, MOST_HANDS)
        self.neck, self.velocity, self._moved = (memory.kept(0, MOST_HANDS, 2) for _ in range(3))
        self._anchors = memory.kept(0, MOST_HANDS, len(tracks.ANCHOR_SECONDS), 3)  # x, y and log size.
        self.are_new = Variable(np.zeros(MOST_HANDS), BOOL)

    @property
    def place(self) -> Tensor:
        return self.detection[:, columns.PLACE]

    @property
    def are_alive(self) -> Tensor:
        return self.ids > 0

    @property
    def are_raised(self) -> Tensor:
        return self.detection[:, columns.AXIS][:, 1] < tracks.HANGING

    @property
    def are_reported(self) -> Tensor:
        is_recent = self.seconds - self.seen <= tracks.REPORTED_SECONDS
        return self.are_alive & is_recent & (self.confidence >= tracks.REPORTED_SCORE)

    @property
    def travel(self) -> Tensor:
        return (self._from_anchors()[:, 0] * [1, 1, 3]).length()

    @property
    def spacing_seconds(self) -> Tensor:
        counts = self.are_alive & (self.seconds - self.seen <= tracks.SPEED_SECONDS)
        are_slow = counts.any() & ((counts * self._recent_speed).max() < tracks.SLOW_PALMS_A_SECOND)
        return where(are_slow, CREEPING_STEP_SECONDS, SHORTEST_STEP_SECONDS)

    def update(self, detections: Tensor) -> None:
        """After it, `since_last` is the time since the step before, and `elapsed` is that with a ceiling."""
        self.since_last = -self.seconds
        self.elapsed = minimum(self.since_last, LONGEST_STEP_SECONDS)
        self.seconds.set(0)
        self.ids.set(0, -self.seen > tracks.KEPT_SECONDS)
        scores, distinct = detections[:, columns.SCORE], _distinct(detections)
        mismatch = self._mismatch(detections)
        fits = distinct[:, None] & self.are_alive & (mismatch < 1)
        pairs = _cheapest_pairs(where(fits, mismatch - 0.5 * scores[:, None], FAR))
        self._see(pairs.any(0), detections[pairs.argmax(0)], self.elapsed)
        missed = ~pairs.any(0)
        self.detection.set(self.detection * _KEPT_IF_MISSED, missed[:, None])
        self._moved.set(0, missed[:, None])
        self.confidence.set(self.confidence * 0.8, missed)
        unclaimed = distinct & ~pairs.any(1) & (scores >= tracks.STARTING_SCORE)
        with when(unclaimed.any()), repeat(CANDIDATES) as index, when(unclaimed[index]):
            detection, worth = detections[index], where(self.are_alive, self.confidence, -1)
            claim = detection[columns.SCORE] * minimum(0.7 + detection[columns.FLOW].length(), 1.5)
            with when(claim > worth.min()):
                self._start(worth.argmin().equals(SLOTS), detection[None])

    def observations(self, aspect: Tensor, first_person: bool) -> Tensor:
        flow, alive = self.detection[:, columns.FLOW], self.are_alive
        others = share_a_body(self.neck[:, None], self.size[:, None], self.neck, self.size) & alive
        others &= SLOTS[:, None] != SLOTS
        partner = flow[where(others, flow.length(), -1).argmax(1)] * others.any(1)[:, None]
        elapsed, half_width, view = (expanded(each, [MOST_HANDS]) for each in (self.elapsed, aspect / 2, first_person))
        times = elapsed, -self._born, -self.seen
        rows = by_slot(self.detection, *times, half_width, view, self._moved, self._from_anchors(), partner)
        return where(alive[:, None], rows, 0)

    def _start(self, slot: Tensor, detection: Tensor) -> None:
        place, size = detection[:, columns.PLACE], detection[:, columns.SIZE]
        self._last_id.set(self._last_id + 1)
        self.ids.set(self._last_id, slot)
        self.are_new.set(self.are_new | slot)
        self._born.set(0, slot)
        self.detection.set(detection, slot[:, None])
        self.size.set(size, slot)
        self.confidence.set(0, slot)
        self.neck.set(place + detection[:, columns.NECK] * size, slot[:, None])
        self._anchors.set(concat(place, log(size)[:, None], axis=1), slot[:, None, None])
        self._recent_speed.set(4 * tracks.SLOW_PALMS_A_SECOND, slot)
        self._see(slot, cast(self.detection), cast(LONGEST_STEP_SECONDS))

    def _see(self, slots: Tensor, detections: Tensor, elapsed: Tensor) -> None:
        place, flow, rows = detections[:, columns.PLACE], detections[:, columns.FLOW], slots[:, None]
        self._moved.set((place - self.place) / self.size[:, None], rows)
        self.detection.set(detections, rows)
        self.seen.set(0, slots)
        self.velocity.set(flow / elapsed, rows)
        speed = maximum(flow.length(), detections[:, columns.TIP_FLOW].length()) / elapsed
        self._recent_speed.set(maximum(speed, self._recent_speed * exp(-elapsed / tracks.SPEED_SECONDS)), slots)
        self.size.set(self.size + (detections[:, columns.SIZE] - self.size) * 0.6, slots)
        self.neck.set(self.neck + (place + detections[:, columns.NECK] * self.size[:, None] - self.neck) * 0.3, rows)
        gain = detections[:, columns.SCORE] - self.confidence
        self.confidence.set(self.confidence + gain * where(gain > 0, 0.7, 0.25), slots)
        shares = 1 - exp(-elapsed / np.array(tracks.ANCHOR_SECONDS)[:, None])
        self._anchors.set(self._anchors + self._anchor_offsets() * shares, slots[:, None, None])

    def _mismatch(self, detections: Tensor) -> Tensor:
        """Detections x slots."""
        place, size, flow = (detections[:, None, part] for part in (columns.PLACE, columns.SIZE, columns.FLOW))
        missing = maximum(0, -self.seen - self.elapsed)
        expected = self.place + self.velocity * (self.size * minimum(-self.seen, LONGEST_STEP_SECONDS))[:, None]
        gap = minimum((place - flow * size[:, None] - self.place).length(), (place - expected).length())
        leeway = 1.5 + 0.4 * (flow.length() + self.velocity.length() * self.elapsed) + 4 * minimum(missing, 0.4)
        return gap * 2 / (size + self.size) / leeway + 0.6 * abs(log(size / self.size)) + 0.2 * (missing > 0.01)

    def _anchor_offsets(self) -> Tensor:
        return by_slot(self.place, log(self.size))[:, None] - self._anchors

    def _from_anchors(self) -> Tensor:
        return self._anchor_offsets() / by_slot(self.size, self.size, np.ones(MOST_HANDS))[:, None]


def _distinct(detections: Tensor) -> Tensor:
    place, size = detections[:, columns.PLACE], detections[:, columns.SIZE]
    hides = ((place[:, None] - place).length() < 0.8 * maximum(size[:, None], size)) & np.tri(CANDIDATES, k=-1)
    kept = sure = detections[:, columns.SCORE] >= tracks.CONTINUING_SCORE
    for _ in range(CANDIDATES - 1):  # Each pass settles one more.
        kept = sure & ~(hides & kept).any(1)
    return kept


def _cheapest_pairs(costs: Tensor) -> Tensor:
    pairs, cells = cast(np.zeros((CANDIDATES, MOST_HANDS)), BOOL), np.arange(CANDIDATES * MOST_HANDS)
    for _ in SLOTS:
        best = costs.reshape(-1).argmin().equals(cells.reshape(CANDIDATES, -1)) & (costs < FAR)
        pairs, costs = pairs | best, where(best.any(0) | best.any(1)[:, None], FAR, costs)
    return pairs
