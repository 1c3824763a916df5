"""Clips as the frozen encoder sees them. This runs in worker processes, without torch."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from handflow.arrays import Arrays, Floats
from handflow.datasets.cache import Cache, content_digest, key_of
from handflow.datasets.survey import Checked
from handflow.motion.inputs import MotionReader
from handflow.runtime.steps import AppearanceSession, StepSession, read_through
from handflow.runtime.taught.strokes import StrokeDetector
from handflow.simulate.corpus import SPAN
from handflow.teaching.examples import STROKE_GRAPHS, opened
from handflow.terms import View


@dataclass(frozen=True, slots=True)
class Encoded:
    features: Floats  # Of a scene that was not rendered: the true position and velocity, 0 and the step's seconds.
    seconds: Floats
    spans: Floats  # Records of SPAN.


def encoded_clip(view: View, example: Checked, label: int = 0) -> Encoded:
    """A gesture's span is its clip's most evident stroke, and is named by the index `label`."""

    def encode() -> Arrays:
        follower = StepSession({"step": opened(STROKE_GRAPHS["step"])}, view.reverses_sides)
        readings, detector = (
            read_through(follower, example.clip.frames()),
            StrokeDetector(opened(STROKE_GRAPHS["segmenter"])),
        )
        strokes = [stroke for reading in readings if (stroke := detector.take(reading))]
        best = max(strokes, key=lambda each: each.evidence, default=None)
        return {
            "features": np.array([reading.features for reading in readings], np.float16),
            "seconds": np.array([reading.seconds for reading in readings]),
            "stroke": np.array([(best.start, best.end)] if best else []),
        }

    stored = Cache().fetch(key_of("encoded", example.key, view.reverses_sides), encode)
    first = stored["seconds"][0]
    spans = [(str(label), start, end, end) for start, end in (stored["stroke"] - first).tolist() if label]
    return Encoded(stored["features"], (stored["seconds"] - first).astype(np.float32), np.array(spans, SPAN))


def described_clip(view: View, look: Path, example: Checked) -> Floats:
    """How it looked at its middle, late on, and at its end."""

    def describe() -> Arrays:
        reader, appearance = MotionReader(view.reverses_sides), AppearanceSession(opened(look), view.reverses_sides)
        moments, start = np.array([0.5, 0.75, 1.01]) * example.seconds, None
        descriptions = np.zeros((len(moments), len(appearance.description)), np.float16)
        for frame in example.clip.frames():
            start = frame.seconds if start is None else start
            if reader.wants(frame.seconds) and (motion := reader.read(frame.rough, frame.seconds)):
                appearance.read(frame.image, motion)
                descriptions[(moments >= frame.seconds - start) | ~descriptions.any(axis=1)] = appearance.description
        return {"descriptions": descriptions}

    key = key_of("described", example.key, view.reverses_sides, content_digest(look))
    return Cache().fetch(key, describe)["descriptions"].astype(np.float32)
