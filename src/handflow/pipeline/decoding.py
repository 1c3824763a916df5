"""Each hand's scores become events."""

import math

import numpy as np

from handflow.pipeline.events import Gestures
from handflow.pipeline.following import TrackingSession
from handflow.pipeline.readers import HandScores
from handflow.pipeline.tracing.control import repeat, when
from handflow.pipeline.tracing.memory import Memory
from handflow.pipeline.tracing.tensors import FAR, Tensor, calculated, joined, maximum, minimum, where
from handflow.pipeline.tracks import by_slot, share_a_body
from handflow.runtime.hands import decoding
from handflow.runtime.hands import detections as columns
from handflow.runtime.hands.detections import MOST_HANDS
from handflow.runtime.hands.session import WORTH_DECODING

ONGOING = (
    4 * MOST_HANDS
)  # Room for gestures that are going on at once. Beyond that, the one that is longest idle is forgotten.
# A gesture outlasts its hand's slot, so it keeps these of the track:
ID, SIZE, PLACE, NECK, TRACK = 0, 1, slice(2, 4), slice(4, 6), 6


class EventDecoder:
    def __init__(self, memory: Memory, gestures: Gestures) -> None:
        self._gestures, self._first_seconds = gestures, memory.kept(0, times=True)
        self._label, self._turned = memory.kept(0, ONGOING), memory.kept(0, ONGOING)
        self._began, self._fired, self._scored = (memory.moment(ONGOING) for _ in range(3))
        self._track, self._heading = memory.kept(0, ONGOING, TRACK), memory.kept(0, ONGOING, 2)
        self._last_track, self._last_fired = memory.kept(0, 1, TRACK), memory.moment()

    def decode(self, follower: TrackingSession, read: HandScores) -> None:
        tracker = follower.tracker
        tracks = by_slot(tracker.ids, tracker.size, tracker.place, tracker.neck)
        for kept in (self._track, self._last_track):
            is_same = kept[:, ID, None].equals(tracker.ids)
            kept.set(tracks[is_same.argmax(1)], is_same.any(1)[:, None])
        are_worth = read.are_scored & (read.scores[:, 0] < 1 - WORTH_DECODING)
        with when(are_worth.any()), repeat(MOST_HANDS) as slot, when(are_worth[slot]):
            detection, scores = tracker.detection[slot], read.scores[slot]
            label, fires = self._fires(tracks[slot], detection[columns.TIP_FLOW] + detection[columns.FLOW], scores)
            with when(fires):
                start = read.spans[slot, 0].clip(self._first_seconds, 0)
                span = joined(start, maximum(start, read.spans[slot, 1]))
                self._gestures.fire(label, scores[label], span, tracker.ids[slot], follower.places[slot])

    def _fires(self, track: Tensor, heading: Tensor, scores: Tensor) -> tuple[Tensor, Tensor]:
        gestures = self._gestures
        goes_on = -self._scored <= gestures.lull_of(self._label, decoding.BRIEFEST_LULL_SECONDS)
        theirs = goes_on & _are_one_person_s(self._track, track)
        own = theirs & self._track[:, ID].equals(track[ID])
        self._scored.set(0, theirs & (scores > minimum(decoding.LASTING_SCORE, gestures.thresholds / 2))[self._label])
        turns = own & gestures.repeats(self._label) & (heading.length() > 0.05)
        self._turned.set(self._turned + _angles(self._heading, heading), turns)
        self._heading.set(heading, turns[:, None])

        ready = scores >= gestures.thresholds
        label, is_too_soon = (scores * ready).argmax(), (own & (-self._fired < decoding.QUIET_SECONDS)).any()
        is_other = ~self._last_track[:, ID].equals(track[ID]) & _are_one_person_s(self._last_track, track)
        is_ready, is_back = ready.any() & ~is_too_soon, is_other[0] & (-self._last_fired < decoding.RETURN_SECONDS)
        same, rows = theirs & self._label.equals(label), np.arange(ONGOING)
        again = is_ready & ~is_back & own & same & where(same, self._began, 1).argmin().equals(rows)
        again &= abs(self._turned) >= math.tau
        # A stroke on the way back takes a row too, but does not fire.
        takes_a_row = is_ready & ~same.any() & (~is_back | gestures.lull_of(label, 0).equals(0))
        new = takes_a_row & where(goes_on, self._scored, -FAR).argmin().equals(rows)
        fires = (again | new).any() & ~is_back
        with when((again | new).any()):
            self._turned.set(again * calculated("Mod", self._turned, math.tau, fmod=1), again | new)
            self._fired.set(where(fires, 0, -FAR), again | new)
            self._label.set(label, new)
            self._began.set(0, new)
            self._scored.set(0, new)
            self._track.set(track, new[:, None])
            self._heading.set(heading * fires, new[:, None])
            self._last_track.set(track[None], fires)
            self._last_fired.set(0, fires)
        return label, fires


def _are_one_person_s(others: Tensor, track: Tensor) -> Tensor:
    is_near = (others[:, PLACE] - track[PLACE]).length() < decoding.NEAR_PALMS * minimum(others[:, SIZE], track[SIZE])
    return is_near | share_a_body(others[:, NECK], others[:, SIZE], track[NECK], track[SIZE])


def _angles(earlier: Tensor, later: Tensor) -> Tensor:
    """By the tangent of half the angle, since ONNX has no atan2."""
    along, across = (earlier * later).sum(1), earlier[:, 0] * later[1] - earlier[:, 1] * later[0]
    return 2 * calculated("Atan", across / maximum(earlier.length() * later.length() + along, 1e-12))
