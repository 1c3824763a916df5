"""Clips and rehearsals as the frozen encoder sees them. This runs in worker processes, without torch."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

import numpy as np

from handflow.arrays import Arrays, Floats
from handflow.datasets.cache import Cache, content_digest, key_of
from handflow.datasets.survey import Checked
from handflow.motion.inputs import SHORTEST_STEP_SECONDS, Motion, MotionReader
from handflow.motion.looks import LOOK_SECONDS
from handflow.motion.pictures import grey
from handflow.motion.variation import Variation
from handflow.runtime.followers import AppearanceFollower, Reading, StepFollower, read_through
from handflow.runtime.graph import Graph
from handflow.runtime.model_file import MOTION, read_model_file
from handflow.simulate.chance import Chance
from handflow.simulate.corpus import SPAN, Take, film
from handflow.simulate.gestures import Gesture
from handflow.simulate.repertoire import taught_scene
from handflow.terms import View
from handflow.video.frame import Frame

MARGIN_SECONDS = 2.5  # Of a clip, on each side of its stroke, that variations keep.
MOST_NONE_SECONDS = 20  # Of a `none` clip, that variations keep.


@dataclass(frozen=True, slots=True)
class Trace:
    features: Floats  # Of a rehearsal that was not rendered: the true position and velocity, 0 and the step's seconds.
    seconds: Floats
    spans: Floats  # Records of SPAN.


@dataclass(frozen=True, slots=True)
class Example:
    """A user's clip, and the variations of it that training sees."""

    checked: Checked
    view: View
    stroke: tuple[float, float] = (0, math.inf)  # In seconds from the clip's first frame.
    variations: int = 0

    def original(self) -> Trace:
        return self._traces("original", lambda: [Variation().apply(self.checked.clip.frames())])[0]

    def varied(self) -> list[Trace]:
        if not self.variations:
            return []
        return self._traces((self.stroke, self.variations), partial(self._takes, range(1, 1 + self.variations)))

    def traces(self) -> list[Trace]:
        return [self.original(), *self.varied()]

    def retimed(self, seconds: Floats, number: int) -> Floats:
        """Times in the clip, as they are in a variation."""
        retimed: Floats = (seconds - self._kept[0]) * Variation.numbered(number, self.checked.key).slowness
        return retimed

    def descriptions(self, look: Path, variations: int) -> Floats:
        """Variations x moments x numbers: how the stroke looked late on, at its end, and a little after."""

        def describe() -> Arrays:
            start, end = self.stroke[0], min(self.stroke[1], self._kept[1], self.checked.seconds)
            moments = np.array([(start + 2 * end) / 3, end + LOOK_SECONDS / 2, end + 0.6])
            if self.stroke[1] == math.inf:  # All of a `none` clip counts.
                moments = np.linspace(0.5, end + 0.5, 3 + int(end))
            takes = enumerate(self._takes(range(1 + variations)))
            described = [_described(frames, look, self.view, self.retimed(moments, n)) for n, frames in takes]
            return {"descriptions": np.array(described, np.float16)}

        key = key_of(self.checked.key, self.view, self.stroke, variations, content_digest(look))
        return Cache().fetch(key, describe)["descriptions"].astype(np.float32)

    @property
    def _kept(self) -> tuple[float, float]:
        start, end = self.stroke
        return max(0, start - MARGIN_SECONDS), end + MARGIN_SECONDS if end < math.inf else start + MOST_NONE_SECONDS

    def _takes(self, numbers: range) -> Iterator[Iterator[Frame]]:
        """The clip is decoded once for all of them."""
        clip, (first, last) = self.checked.clip, self._kept
        part = replace(clip, start=clip.start + first, end=min(clip.end, clip.start + last))
        frames: list[Frame] = []
        for frame in part.frames():
            if not frames or frame.seconds - frames[-1].seconds > SHORTEST_STEP_SECONDS / 2:
                frames.append(Frame(frame.seconds, grey(frame.image).view))
        return (Variation.numbered(number, self.checked.key).apply(frames) for number in numbers)

    def _traces(self, name: object, takes: Callable[[], Iterable[Iterable[Frame]]]) -> list[Trace]:
        def encode() -> Iterator[Trace]:
            for frames in takes():
                yield _trace(read_through(_follower(self.view.reverses_sides), frames), np.empty(0, SPAN))

        return _cached(encode, self.checked.key, self.view.reverses_sides, name)


@dataclass(frozen=True)
class Rehearsal:
    """A few scenes of a simulated person making these gestures."""

    gestures: Sequence[Gesture | None]
    view: View | None
    scenes: int
    traced: bool
    seed: tuple[int, ...]

    def traces(self) -> list[Trace]:
        chance = Chance(*self.seed, self.traced)
        scene = partial(taught_scene, self.gestures, self.view, chance)
        takes = (film(scene, self.traced) for _ in range(self.scenes))
        paths = [each and (each.label, each.seconds, np.vstack(each.paths).tobytes()) for each in self.gestures]
        return _cached(lambda: map(_encoded, takes), paths, self.view, self.scenes, self.traced, self.seed)


def bare_trace(take: Take) -> Trace:
    return Trace(np.hstack([take.hand, 0 * take.elapsed, take.elapsed]), take.seconds, take.spans)


def _encoded(take: Take) -> Trace:
    if not take.maps.size:
        return bare_trace(take)
    follower = _follower(flip=False)
    return _trace(
        [follower.step(Motion(*step)) for step in zip(take.maps, take.context, take.seconds, strict=True)], take.spans
    )


def _trace(readings: list[Reading], spans: Floats) -> Trace:
    features = np.array([reading.features for reading in readings], np.float16)
    return Trace(features, np.array([reading.seconds for reading in readings], np.float32), spans)


def _described(frames: Iterable[Frame], look: Path, view: View, moments: Floats) -> Floats:
    reader, appearance = MotionReader(view.reverses_sides), AppearanceFollower(_look_graph(look), view.reverses_sides)
    descriptions = np.zeros((len(moments), len(appearance.description)), np.float32)
    for frame in frames:
        if frame.seconds > moments[-1]:
            break
        if reader.wants(frame.seconds) and (motion := reader.read(frame.rough, frame.seconds)):
            appearance.read(frame.image, motion)
            descriptions[(moments >= frame.seconds) | ~descriptions.any(axis=1)] = appearance.description
    return descriptions


def _cached(make: Callable[[], Iterable[Trace]], *settings: object) -> list[Trace]:
    def joined() -> Arrays:
        traces = list(make())
        columns = {name: np.concatenate([getattr(each, name) for each in traces]) for name in Trace.__slots__}
        return columns | {"ends": np.cumsum([(len(each.seconds), len(each.spans)) for each in traces], axis=0)}

    stored = Cache().fetch(key_of(_encoder()[1], *settings), joined)
    steps, spans = stored["ends"][:-1].T
    columns = np.split(stored["features"], steps), np.split(stored["seconds"], steps), np.split(stored["spans"], spans)
    return [Trace(*each) for each in zip(*columns, strict=True)]


def _follower(flip: bool) -> StepFollower:
    return StepFollower({"step": _encoder()[0]}, flip)


@cache
def _encoder() -> tuple[Graph, str]:
    """The built-in models share one. It comes with its digest."""
    file = read_model_file(MOTION)
    return Graph(file.graphs["step"]), content_digest(file.path)


@cache
def _look_graph(path: Path) -> Graph:
    return Graph(path.read_bytes())
