"""Strokes are matched against a taught model's templates, by their paths and embeddings."""

import numpy as np

from handflow.motion.paths import outlines
from handflow.pipeline.events import END, EVENT_COLUMNS, LABEL, NO_HAND, START, Gestures
from handflow.pipeline.inputs import Reading
from handflow.pipeline.paths import evenly_spaced, outline, warping_distances
from handflow.pipeline.strokes import Stroke, StrokeDetector
from handflow.pipeline.tracing.control import Variable, when
from handflow.pipeline.tracing.memory import Memory
from handflow.pipeline.tracing.tensors import (
    BOOL,
    INT,
    Tensor,
    calculated,
    cast,
    concat,
    joined,
    maximum,
    minimum,
    node,
    sqrt,
    where,
)
from handflow.runtime.model_file import ModelFile
from handflow.runtime.taught import session, templates
from handflow.runtime.taught.session import RECENT_SECONDS
from handflow.runtime.taught.strokes import HINDSIGHT_SECONDS, SETTLING_SECONDS
from handflow.runtime.taught.templates import LEAST_MERIT, USUAL_DISTANCE, Templates

MOST_HELD = 16
_CUT_POINTS = 41


class TaughtSession:
    def __init__(self, memory: Memory, file: ModelFile, gestures: Gestures, flip: bool) -> None:
        self._templates, self._gestures, self._flip = Templates(**file.arrays), gestures, flip
        self._detector = StrokeDetector(memory, file.graphs["segmenter"])
        self._spent_until, self._fired = memory.moment(), memory.kept(0)
        self.earlier = {label for part in file.parts for label in part.manifest.labels[1:]}
        # An earlier model's events, while they wait. A row of `none` is free.
        columns = np.arange(len(EVENT_COLUMNS))
        self._held = memory.kept(0, MOST_HELD, len(columns), times=np.isin(columns, [START, END]))
        self._held_since = memory.moment()
        self._stroke = memory.stage("stroke", 4)
        self._merits = memory.stage("merits", len(file.manifest.labels))

    def take(self, reading: Reading) -> None:
        with when(self._detector.take(reading)), self._detector.latest(SETTLING_SECONDS, HINDSIGHT_SECONDS) as stroke:
            figures = reading.summary[1:] + 1e-12
            merits, best = self._match(stroke, sqrt(figures / figures.sum()))
            self._stroke.set(joined(stroke.start, stroke.end, stroke.confidence, stroke.ended))
            self._merits.set(merits)
            made = calculated("Sigmoid", session.MERIT_GAIN * (merits[best] - session.EVEN_MERIT))
            with when(made >= where(best > 0, self._gestures.thresholds[best], session.probability_of(LEAST_MERIT))):
                self._decode(stroke, best, made)

    def admitted(self, events: Tensor) -> Tensor:
        """Those of the other models' events that need not wait. Any that have waited long enough join its own."""
        passed, holds = Variable(events), self._held[0, LABEL] > 0
        with when(holds | (events.shape[0] > 0)):
            may_be_beginning = Variable(False, BOOL)
            with self._detector.latest(0, RECENT_SECONDS) as stroke:
                distance = warping_distances(outline(stroke.path), self._templates._prefixes).min()
                may_be_beginning.set(distance < session.PREFIX_DISTANCE)
            with when(holds & ((-self._held_since > session.MOST_HELD_SECONDS) | ~may_be_beginning)):
                self._gestures.events.set(concat(self._gestures.events, self._waiting()))
                self._held.set(0 * self._held)
            with when(events.shape[0] > 0):
                theirs = cast([label in self.earlier for label in self._gestures.labels])[events[:, LABEL]] > 0
                is_spent = (events[:, START] + events[:, END]) / 2 < self._spent_until
                is_spent |= self._spent_until > -RECENT_SECONDS
                passed.set(events.rows_where(~(theirs & (is_spent | may_be_beginning))))
                self._held_since.set(0, self._held[0, LABEL].equals(0))
                waits = events.rows_where(theirs & ~is_spent & may_be_beginning)
                self._held.set(concat(self._waiting(), waits, 0 * self._held)[:MOST_HELD])
        return passed

    def _waiting(self) -> Tensor:
        return self._held.rows_where(self._held[:, LABEL] > 0)

    def _decode(self, stroke: Stroke, label: Tensor, made: Tensor) -> None:
        is_new = (stroke.start + stroke.end) / 2 > self._spent_until
        goes_on = label.equals(self._fired) & (stroke.start < self._spent_until + self._gestures.lull_of(label, 0))
        self._spent_until.set(stroke.end)
        self._held.set(0 * self._held)
        with when(is_new & ~goes_on & (label > 0)):
            self._fired.set(label)
            place = 0.5 + stroke.place.clip(-0.5, 0.5) * [-1 if self._flip else 1, 1]
            self._gestures.fire(label, made, joined(stroke.start, stroke.end), NO_HAND, place)

    def _match(self, stroke: Stroke, embedding: Tensor) -> tuple[Tensor, Tensor]:
        """Each label's merit, and the likeliest label."""
        known, points = self._templates, evenly_spaced(stroke.path, _CUT_POINTS)
        cuts = concat(*(outline(points[first : _CUT_POINTS - last]) for first, last in templates.CUTS), axis=1)
        each = warping_distances(cuts, outlines(known.paths.astype(float)))
        apart = (each + templates.CUT_COST * np.sum(templates.CUTS, axis=1)[:, None]).min(0)
        is_sketch = cast(~known.embeddings.any(axis=1), BOOL)
        unlike = where(is_sketch, minimum(apart, 1), 1 - (embedding[None] @ known.embeddings.T)[0])
        by_path = self._by_class(apart + templates.EMBEDDING_WEIGHT * unlike)
        by_embedding = self._by_class(USUAL_DISTANCE + (1 - USUAL_DISTANCE) * unlike)
        merits = maximum(stroke.confidence - by_path, templates.SURE_HEAD * stroke.ended - by_embedding)
        nearest = minimum(by_path, by_embedding + 1 - stroke.ended)
        return minimum(merits, LEAST_MERIT + 2 * (templates.FURTHEST - nearest)), nearest.argmin()

    def _by_class(self, distances: Tensor) -> Tensor:
        furthest = cast(np.full(len(self._gestures.manifest.labels), 9))
        return node("ScatterElements", furthest, cast(self._templates.classes, INT), distances, reduction="min")
