"""How well a model spots gestures in untrimmed video."""

import statistics
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from handflow.datasets.clips import IGNORE, Clip
from handflow.evaluation.metrics import ratio
from handflow.runtime.spotting import Event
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
    gestures = hits = false = edits = 0
    delays = []
    for video in videos:
        spans = sorted((span for span in video.spans if span.label not in (NONE, IGNORE)), key=lambda span: span.start)
        unexplained, firsts = list(video.events), []
        for span in spans:
            own = [event for event in unexplained if event.label == span.label and _falls_in(event, span)]
            firsts += own[:1]
            if span.label not in repeating:
                own = own[:1]
                delays += [event.at - span.end for event in own if span.end <= video.seconds]
            unexplained = [event for event in unexplained if event not in own]
        excused = [span for span in video.spans if span.label == IGNORE]
        unexplained = [event for event in unexplained if not any(_falls_in(event, span) for span in excused)]
        said = [event.label for event in sorted(firsts + unexplained, key=lambda event: event.at)]
        edits += edit_distance([span.label for span in spans], said)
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


def _falls_in(event: Event, span: Clip) -> bool:
    return span.start <= event.at <= span.end + GRACE_SECONDS


def edit_distance(these: Sequence[str], those: Sequence[str]) -> int:
    row = list(range(len(those) + 1))
    for count, this in enumerate(these, 1):
        above, row = row, [count]
        for index, that in enumerate(those):
            row.append(min(above[index] + (this != that), above[index + 1] + 1, row[-1] + 1))
    return row[-1]
