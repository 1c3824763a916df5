"""A taught model, run along one video."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from handflow.arrays import Floats
from handflow.motion.inputs import INPUTS_NAME, SHORTEST_STEP_SECONDS, Motion, MotionReader
from handflow.runtime.events import Event
from handflow.runtime.graph import Graph, OpenGraph
from handflow.runtime.model_file import ModelFile
from handflow.runtime.runners import trial_frames
from handflow.runtime.steps import StepSession
from handflow.runtime.taught.appearance import describer_for
from handflow.runtime.taught.strokes import Stroke, StrokeDetector
from handflow.runtime.taught.templates import LEAST_MERIT, Templates
from handflow.terms import NONE, View
from handflow.video.frame import Frame

MERIT_GAIN, EVEN_MERIT = 5.0, -0.3  # A merit becomes a probability, which is a half at this one.
# A clip was made to show a gesture, so `classify` takes its stroke to be nearly this sure.
CLIP_CONFIDENCE = 0.7
RECENT_SECONDS = 0.7
PREFIX_DISTANCE, MOST_HELD_SECONDS = 0.55, 4.0


def probability_of(merit: float) -> float:
    return 1 / (1 + math.exp(-MERIT_GAIN * (merit - EVEN_MERIT)))


class Seen(NamedTuple):
    stroke: Stroke
    description: Floats | None


class StrokeReader:
    """Frames become strokes. Teaching and recognition both use this copy."""

    def __init__(self, graphs: Mapping[str, Graph], flip: bool, other_hand: bool = False) -> None:
        self._motion, self._encoder = MotionReader(flip), StepSession({"step": graphs["step"]}, flip)
        self._describer = describer_for(graphs, flip, other_hand)
        self.detector, self.hand = StrokeDetector(graphs["segmenter"]), np.zeros(3)

    def read(self, frame: Frame) -> list[Seen]:
        if not (self._motion.wants(frame.seconds) and (motion := self._motion.read(frame.rough, frame.seconds))):
            return []
        if self._describer:
            self._describer.take(frame, motion)
        return self._step(motion)

    def finish(self) -> list[Seen]:
        return [seen for motion in self._motion.freeze() for seen in self._step(motion)]

    def read_through(self, frames: Iterable[Frame]) -> list[Seen]:
        return [seen for frame in frames for seen in self.read(frame)] + self.finish()

    def _step(self, motion: Motion) -> list[Seen]:
        reading = self._encoder.step(motion)
        stroke, self.hand = self.detector.take(reading), reading.hand
        return [Seen(stroke, self._describer.since(stroke.start) if self._describer else None)] if stroke else []


class TaughtModel:
    INPUTS, RUNS_ON_LOADING = INPUTS_NAME, True
    SPACING_SECONDS = SHORTEST_STEP_SECONDS

    def __init__(self, file: ModelFile, open_graph: OpenGraph) -> None:
        self.manifest, self.templates = file.manifest, Templates(**file.arrays)
        self.graphs = {name: open_graph(content, 1) for name, content in file.graphs.items()}
        # The gestures of the models that it was added to.
        self.earlier = {label for part in file.parts for label in part.manifest.labels[1:]}
        self._check()

    def _check(self) -> None:
        """Runs every graph and array once, so that damage is found on loading."""
        StrokeReader(self.graphs, flip=False).read_through(trial_frames())
        segmenter, describer = self.graphs["segmenter"], describer_for(self.graphs, flip=False)
        (logits,) = segmenter.run(window := segmenter.zeros("features"))
        embedding = np.zeros(self.graphs["step"].output_shapes["summary"])[1:]
        labels, arrays = len(self.manifest.labels), self.templates.arrays.values()
        if len(set(map(len, arrays))) > 1 or self.templates.classes.max() != labels - 1:
            raise ValueError("its templates are not those of its labels")
        stroke = Stroke(0, 1, np.eye(2), embedding, 0, 0, 0, np.zeros(2))
        matched = self.templates.match(stroke, describer.since(0) + 1 if describer else None)
        if logits.shape != (len(window),) or not np.isfinite(np.stack(matched)).all():
            raise ValueError("its outputs are not those of a taught model")

    def session(self, view: View, thresholds: Mapping[str, float]) -> TaughtSession:
        return TaughtSession(self, thresholds, view)


class TaughtSession:
    def __init__(self, model: TaughtModel, thresholds: Mapping[str, float], view: View) -> None:
        self._model, self._thresholds, self._view = model, thresholds, view
        self._reader = StrokeReader(model.graphs, view.reverses_sides)
        self._seconds = self._scored_at = self._spent_until = -math.inf
        self._scores: Floats | None = None
        self._summary: tuple[Stroke, Floats] | None = None
        self._fired: str | None = None
        self._held: list[Event] = []
        self._is_over = False

    def take(self, frame: Frame) -> list[Event]:
        self._seconds = frame.seconds
        return self._events(self._reader.read(frame))

    def finish(self, seconds: float) -> list[Event]:
        self._seconds = seconds
        self._is_over = True
        return self._events(self._reader.finish()) + self._released()

    def admits(self, event: Event) -> bool:
        """An earlier model's gesture waits while it may be the beginning of a taught one, as a swipe is of a Z."""
        if event.label not in self._model.earlier:
            return True
        if (event.start + event.end) / 2 < self._spent_until or event.at < self._spent_until + RECENT_SECONDS:
            return False
        if not self._is_over and self._may_be_beginning():
            self._held.append(event)
            return False
        return True

    @property
    def scores(self) -> list[dict[str, float]]:
        is_fresh = self._seconds - self._scored_at < RECENT_SECONDS
        return [self._model.manifest.by_label(self._scores if is_fresh else None)]

    @property
    def summaries(self) -> list[dict[str, float]]:
        return [self._model.manifest.by_label(self._summary[1] if self._summary else None)]

    @property
    def moving_hand(self) -> tuple[float, float] | None:
        return self._in_frame(self._reader.hand) if self._reader.hand[2] >= 0.5 else None

    def _events(self, seen: list[Seen]) -> list[Event]:
        events = [event for each in seen if (event := self._decode(*each))]
        if self._held and (self._seconds - self._held[0].at > MOST_HELD_SECONDS or not self._may_be_beginning()):
            events += self._released()
        return events

    def _may_be_beginning(self) -> bool:
        stroke = self._reader.detector.latest(0, RECENT_SECONDS)
        return stroke is not None and self._model.templates.prefix_distance(stroke.path) < PREFIX_DISTANCE

    def _released(self) -> list[Event]:
        held, self._held = self._held, []
        return [replace(each, at=self._seconds) for each in held]

    def _decode(self, stroke: Stroke, description: Floats | None) -> Event | None:
        manifest, (merits, choice) = self._model.manifest, self._model.templates.match(stroke, description)
        best = int(choice.argmax())
        label, made = manifest.labels[best], probability_of(merits[best])
        self._scores, self._scored_at = _shared_out(made, choice), self._seconds
        is_sure = made >= self._thresholds.get(label, probability_of(LEAST_MERIT) if label == NONE else math.inf)
        self._summarise(stroke, merits[best], choice, is_sure)
        if not is_sure:
            return None
        is_new = (stroke.start + stroke.end) / 2 > self._spent_until
        goes_on = label == self._fired and stroke.start < self._spent_until + manifest.lulls.get(label, 0)
        self._spent_until = stroke.end
        self._held.clear()
        if not is_new or goes_on or label == NONE:
            return None
        self._fired, end = label, min(stroke.end, self._seconds)
        return Event(label, made, min(stroke.start, end), end, self._seconds, None, *self._in_frame(stroke.place))

    def _summarise(self, stroke: Stroke, merit: float, choice: Floats, is_sure: bool) -> None:
        """Keeps the last stroke that fired, in its most complete form. Until one has, the most evident."""
        if self._summary:
            kept = self._summary[0]
            overlaps = (kept.start + kept.end) / 2 > stroke.start or (stroke.start + stroke.end) / 2 < kept.end
            is_fuller = stroke.evidence >= kept.evidence - 0.15 * abs(kept.evidence)
            if not (is_fuller if overlaps else is_sure or (is_fuller and not self._fired)):
                return
        if self._model.earlier:  # The stroke may be one of theirs.
            made = probability_of(merit) * is_sure
        else:
            made = probability_of(merit + min(max(0, CLIP_CONFIDENCE - stroke.confidence), CLIP_CONFIDENCE))
        self._summary = stroke, _shared_out(made, choice)

    def _in_frame(self, place: Floats) -> tuple[float, float]:
        x, y = place[:2].clip(-0.5, 0.5).tolist()
        return 0.5 + (-x if self._view.reverses_sides else x), 0.5 + y


def _shared_out(made: float, choice: Floats) -> Floats:
    """Over the labels. The likeliest gesture wins whenever `made` is over a half, however close the second is."""
    scores: Floats = made * choice**8 / (choice**8).sum()
    scores[0] += 1 - made
    return scores
