"""How well a model spots gestures in untrimmed video."""

import statistics
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from operator import attrgetter

from handflow.datasets.clips import IGNORE, Clip
from handflow.evaluation.metrics import ratio
from handflow.runtime.events import Event
from handflow.terms import NONE

GRACE_SECONDS = 0.75  # An event may follow its gesture, and labels are seldom exact.


@dataclass(frozen=True)
class Watched:
    spans: Sequence[Clip]
    events: Sequence[Event]
    seconds: float


@dataclass(frozen=True)
class EventFigures:
    videos: int
    gestures: int
    recall: float | None
    precision: float | None
    false_events: int
    false_events_an_hour: float | None
    median_delay_seconds: float | None  # From a gesture's end to its event. Gestures that go on are left out.
    levenshtein_accuracy: float | None


def score_events(videos: Sequence[Watched], repeating: Collection[str]) -> EventFigures:
    from rapidfuzz.distance import Levenshtein  # Only datasets with spans wait for it.

    gestures = hits = false = edits = 0
    delays = []
    for video in videos:
        spans = sorted((span for span in video.spans if span.label not in (NONE, IGNORE)), key=lambda span: span.start)
        events = sorted(video.events, key=lambda event: event.at)
        unexplained, firsts = set(range(len(events))), []
        for span in spans:
            own = [n for n in _falling_in(events, span) if n in unexplained and events[n].label == span.label]
            firsts += own[:1]
            if span.label not in repeating:
                own = own[:1]
                delays += [events[n].at - span.end for n in own if span.end <= video.seconds]
            unexplained.difference_update(own)
        unexplained -= {n for span in video.spans if span.label == IGNORE for n in _falling_in(events, span)}
        said = [events[n].label for n in sorted([*firsts, *unexplained])]
        edits += Levenshtein.distance([span.label for span in spans], said)
        gestures, hits, false = gestures + len(spans), hits + len(firsts), false + len(unexplained)
    return EventFigures(
        videos=len(videos),
        gestures=gestures,
        recall=ratio(hits, gestures),
        precision=ratio(hits, hits + false),
        false_events=false,
        false_events_an_hour=ratio(false, sum(video.seconds for video in videos) / 3600),
        median_delay_seconds=statistics.median(delays) if delays else None,
        levenshtein_accuracy=ratio(max(0, gestures - edits), gestures),
    )


def _falling_in(events: Sequence[Event], span: Clip) -> range:
    """Their places among `events`, which are in order."""
    at = attrgetter("at")
    return range(bisect_left(events, span.start, key=at), bisect_right(events, span.end + GRACE_SECONDS, key=at))
