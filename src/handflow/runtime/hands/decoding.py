"""Each hand's scores become events: one for a gesture however long it lasts, and one a turn for a circle."""

import cmath
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from handflow.runtime.hands import detections as columns
from handflow.runtime.hands.tracks import Track

LASTING_SCORE = 0.25  # Above this, a gesture that has fired is still going on.
QUIET_SECONDS = 0.35  # No hand makes two gestures faster than this.
BRIEFEST_LULL_SECONDS, RETURN_SECONDS = 0.3, 1.1
NEAR_PALMS = 4  # A track that starts this near another may be the same hand, found again.


@dataclass
class _Ongoing:
    label: str
    track: Track
    fired: float
    scored: float  # When its score was last up.
    heading: complex
    turned: float = 0.0


class EventDecoder:
    """A person who makes a gesture with both hands, or whose hand is lost and found again, has still made it once."""

    def __init__(self, thresholds: Mapping[str, float], lulls: Mapping[str, float], circling: Sequence[str]) -> None:
        """`lulls` are the seconds that a gesture must stop for before it counts again."""
        self._thresholds, self._lulls, self._circling = thresholds, lulls, circling
        self._ongoing: list[_Ongoing] = []
        self._last: tuple[Track, float] | None = None

    def fires(self, track: Track, scores: Mapping[str, float], seconds: float) -> str | None:
        """`scores` need not hold labels that are under LASTING_SCORE and under their threshold."""
        self._ongoing = [each for each in self._ongoing if seconds - each.scored <= self._memory_seconds(each.label)]
        theirs = [each for each in self._ongoing if _are_one_person_s(each.track, track)]
        for each in theirs:
            if scores.get(each.label, 0) > min(LASTING_SCORE, self._thresholds[each.label] / 2):
                each.scored = seconds
            if each.track is track and each.label in self._circling:
                _turn(each, _heading(track))
        ready = [label for label, score in scores.items() if score >= self._thresholds.get(label, math.inf)]
        if not ready or any(each.track is track and seconds - each.fired < QUIET_SECONDS for each in theirs):
            return None
        label = max(ready, key=scores.__getitem__)
        same = next((each for each in theirs if each.label == label), None)
        if self._may_be_coming_back(track, seconds):
            if not same and label not in self._lulls:  # The stroke is spent, or it would fire as the wait ends.
                self._ongoing.append(_Ongoing(label, track, -math.inf, seconds, 0))
            return None
        if same:
            if same.track is not track or abs(same.turned) < math.tau:
                return None
            same.fired, same.turned = seconds, math.fmod(same.turned, math.tau)
        else:
            self._ongoing.append(_Ongoing(label, track, seconds, seconds, _heading(track)))
        self._last = track, seconds
        return label

    def _may_be_coming_back(self, track: Track, seconds: float) -> bool:
        """A hand that was lost in a stroke and found again has a new track, which knows nothing of that stroke."""
        if self._last is None:
            return False
        other, fired = self._last
        return other is not track and seconds - fired < RETURN_SECONDS and _are_one_person_s(other, track)

    def _memory_seconds(self, label: str) -> float:
        return self._lulls.get(label, BRIEFEST_LULL_SECONDS)


def _are_one_person_s(first: Track, second: Track) -> bool:
    is_near = abs(first.place - second.place) < NEAR_PALMS * min(first.size, second.size)
    return is_near or first.shares_a_body_with(second)


def _heading(track: Track) -> complex:
    return complex(*track.detection[columns.TIP_FLOW]) + track.flow


def _turn(ongoing: _Ongoing, heading: complex) -> None:
    if abs(heading) > 0.05:
        ongoing.turned += cmath.phase(heading * ongoing.heading.conjugate())
        ongoing.heading = heading
