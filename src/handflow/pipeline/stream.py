"""Puts a model file's parts together, as `Model.stream` and `Stream.take` do."""

from collections.abc import Callable

import numpy as np
import onnx

from handflow.pipeline.decoding import EventDecoder
from handflow.pipeline.events import EVENT_COLUMNS, HAND, Gestures, X, no_events
from handflow.pipeline.following import TrackingSession
from handflow.pipeline.inputs import Reading, StepSession
from handflow.pipeline.pictures import planes_of, small_grey
from handflow.pipeline.readers import FusedReader, MovementReader, PoseReader
from handflow.pipeline.spotting import PictureEventDecoder
from handflow.pipeline.taught import TaughtSession
from handflow.pipeline.tracing.control import Variable, when
from handflow.pipeline.tracing.memory import Memory
from handflow.pipeline.tracing.scopes import OPSET, Scope, entering
from handflow.pipeline.tracing.tensors import BYTE, FAR, Tensor, concat, where
from handflow.runtime.hands.detections import MOST_HANDS
from handflow.runtime.model_file import ModelFile
from handflow.terms import View

HAND_COLUMNS = ("id", "x", "y", "size")


def obstacle(file: ModelFile) -> str | None:
    """Why it can have no pipeline, if so."""
    for part in file.models:
        if "clip" in part.graphs:
            return "it is one of the papers' networks, which take whole clips"
        if "look" in part.graphs or {"segmenter", "classifier"} <= set(part.graphs):
            return "it tells movements apart by appearance; train it with --no-appearance"
        for graph in map(onnx.load_from_string, part.graphs.values()):
            if any(each.version != OPSET for each in graph.opset_import if each.domain in ("", "ai.onnx")):
                return f"its networks are not in opset {OPSET}"
    return None


def pipeline_of(file: ModelFile, view: View) -> bytes:
    with entering(Scope()):
        memory = Memory()
        frame, sensitivity = memory.input("picture", [None, None, None], BYTE), memory.input("sensitivity", [])
        by_detector: dict[bytes, list[tuple[ModelFile, Gestures]]] = {}
        taught: list[tuple[TaughtSession, Gestures]] = []
        spotted: list[Gestures] = []
        taken: set[str] = set()
        for part in file.models:
            gestures, own = Gestures(part.manifest, file.labels, taken, sensitivity), set(part.manifest.thresholds)
            if part.manifest.architecture == "hands":
                by_detector.setdefault(part.graphs["detector"], []).append((part, gestures))
            elif part.manifest.architecture == "taught":
                session = TaughtSession(memory, part, gestures, view.reverses_sides)
                _read_steps(memory, part, frame, view, session.take)
                taught.append((session, gestures))
                own -= session.earlier
            else:
                _read_steps(memory, part, frame, view, PictureEventDecoder(memory, gestures).spot)
                spotted.append(gestures)
            taken |= own
        followed = [_follow_hands(memory, detector, parts, frame, view) for detector, parts in by_detector.items()]
        others = [gestures for parts in by_detector.values() for _, gestures in parts] + spotted
        events = concat(no_events(), *(each.events for each in others))
        for session, _ in taught:
            events = session.admitted(events) if session.earlier else events
        strokes = [_with_hands(each.events, followed[0]) if followed else each.events for _, each in taught]
        memory.output("events", concat(*strokes, events), [None, len(EVENT_COLUMNS)])
        hands = followed[0] if followed else Variable(np.zeros((MOST_HANDS, len(HAND_COLUMNS))))
        memory.output("hands", hands.rows_where(hands[:, 0] > 0), [None, len(HAND_COLUMNS)])
        return memory.model()


def _read_steps(memory: Memory, part: ModelFile, frame: Tensor, view: View, take: Callable[[Reading], None]) -> None:
    follower = StepSession(memory, part.graphs["step"], view.reverses_sides)
    with follower.reading(lambda: small_grey(planes_of(frame), frame.shape[1] / frame.shape[0])) as reading:
        take(reading)


def _follow_hands(
    memory: Memory, detector: bytes, parts: list[tuple[ModelFile, Gestures]], frame: Tensor, view: View
) -> Tensor:
    follower = TrackingSession(memory, detector)
    recognisers = [
        (
            _reader(memory, part, view),
            memory.stage("scores", MOST_HANDS, len(part.manifest.labels)),
            EventDecoder(memory, gestures),
        )
        for part, gestures in parts
    ]
    with follower.stepping(frame):
        for reader, scores, decoder in recognisers:
            read = reader.read(follower)
            scores.set(read.scores, read.are_scored[:, None])
            decoder.decode(follower, read)
    return follower.hands


def _reader(memory: Memory, part: ModelFile, view: View) -> MovementReader | FusedReader | PoseReader:
    graphs, labels = part.graphs, len(part.manifest.labels)
    if "head" not in graphs:
        return PoseReader(memory, graphs["classifier"], labels)
    head = MovementReader(memory, graphs["head"], labels, view)
    if "step" not in graphs:
        return head
    return FusedReader(memory, head, StepSession(memory, graphs["step"], view.reverses_sides), labels)


def _with_hands(events: Variable, hands: Tensor) -> Tensor:
    """A stroke was made by the nearest hand."""
    with when(events.shape[0] > 0):
        distances = where(hands[:, 0] > 0, (events[:, None, X:] - hands[:, 1:3]).length(), FAR)
        lacks = events[:, HAND].equals(0) & (events[:, X] >= 0)
        events.set(hands[:, :1][distances.argmin(1)], lacks[:, None] & (np.arange(len(EVENT_COLUMNS)) == HAND))
    return events
