"""A `stream` model's graphs, run along one video."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, Protocol

import numpy as np

from handflow.arrays import Floats, Image
from handflow.motion.inputs import Motion, MotionReader
from handflow.motion.looks import Looker
from handflow.runtime.graph import Graph
from handflow.video.frame import Frame


class Reading(NamedTuple):
    """What a network says at one moment."""

    event: Floats  # For each label, the probability that it has just been made.
    summary: Floats  # For each label, the probability that it was the last one made.
    timing: Floats  # Seconds since that gesture began, and since it ended.
    hand: Floats  # x and y in shares of the picture from its middle, and the probability that it is moving there.
    features: Floats  # The encoder's.
    seconds: float


class NetworkSession(Protocol):
    def read(self, frame: Frame) -> Reading | None: ...

    def finish(self) -> list[Reading]: ...


class AppearanceSession:
    def __init__(self, look: Graph, flip: bool) -> None:
        self._look, self._looker = look, Looker(flip)
        self.description = self._state = look.zeros("state")

    def read(self, image: Image, motion: Motion) -> None:
        if look := self._looker.look(image, motion):
            elapsed = np.array([look.elapsed], np.float32)
            self.description, self._state = self._look.run(look.picture, look.weights, elapsed, self._state)


class StepSession:
    def __init__(self, graphs: Mapping[str, Graph], flip: bool) -> None:
        self._graph, self._reader = graphs["step"], MotionReader(flip)
        self._appearance = AppearanceSession(graphs["look"], flip) if "look" in graphs else None
        self._state = self._graph.zeros("state")

    def read(self, frame: Frame) -> Reading | None:
        motion = self._reader.read(frame.rough, frame.seconds) if self._reader.wants(frame.seconds) else None
        if motion and self._appearance:
            self._appearance.read(frame.image, motion)
        return self.step(motion) if motion else None

    def finish(self) -> list[Reading]:
        return [self.step(motion) for motion in self._reader.freeze()]

    def hold(self) -> Reading | None:
        """One of the steps of `finish`."""
        return next(map(self.step, self._reader.freeze(steps=1)), None)

    def step(self, motion: Motion) -> Reading:
        seen = [self._appearance.description] if self._appearance else []
        event, summary, timing, hand, self._state, features = self._graph.run(
            motion.maps, motion.context, self._state, *seen
        )
        return Reading(event, summary, timing, hand, features, motion.seconds)


def read_through(follower: NetworkSession, frames: Iterable[Frame]) -> list[Reading]:
    return [reading for frame in frames if (reading := follower.read(frame))] + follower.finish()
