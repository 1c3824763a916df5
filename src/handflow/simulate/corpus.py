"""Practice scenes, rendered and turned into the network's inputs, in shards on disk."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from handflow.arrays import Floats, Int8s
from handflow.files import replacing
from handflow.motion.inputs import (
    CELLS,
    CONTEXT_NAMES,
    CREEPING_STEP_SECONDS,
    FREEZE_SECONDS,
    FREEZE_STEPS,
    MAP_NAMES,
    MotionReader,
)
from handflow.motion.pictures import working_size
from handflow.simulate.render import busier_hand, render
from handflow.simulate.repertoire import SUBJECTS, practice_scene
from handflow.simulate.rng import Rng
from handflow.simulate.scenes import Scene

SPAN = np.dtype([("label", "U64"), ("start", "f4"), ("recognisable", "f4"), ("end", "f4")])


@dataclass(frozen=True)
class SceneSequence:
    """One scene, step by step. A take that is only traced has no maps or context: their rows are empty."""

    maps: Int8s
    context: Floats
    seconds: Floats
    hand: Floats  # x, y and their velocities, in mean sides of the picture.
    spans: Floats  # Records of SPAN.

    def told(self, name: str) -> Floats:
        """A column of the context."""
        return self.context[:, CONTEXT_NAMES.index(name), None]

    @property
    def elapsed(self) -> Floats:
        """A column of each step's seconds."""
        return np.diff(self.seconds, prepend=np.float32(-0.07))[:, None]

    @property
    def hand_in_picture(self) -> Floats:
        """In shares of the picture from its middle."""
        shares: Floats = self.hand[:, :2] * np.exp(self.told("aspect") * np.array([-1, 1], np.float32))
        return shares


@dataclass(frozen=True)
class Shard:
    folder: Path
    subject: str
    seed: int
    index: int
    scenes: int
    traced: bool = False  # Following the hand without rendering anything is many times quicker.

    @property
    def _maps_path(self) -> Path:
        return self.folder / f"{self.subject}-{self.seed}-{self.index}-{self.scenes}{'-traced' * self.traced}.npy"

    def write(self) -> None:
        """Does nothing if an earlier run has written it."""
        if self._maps_path.exists():
            return
        rng = Rng(self.seed, SUBJECTS.index(self.subject), self.index, self.traced)
        takes = [film(partial(practice_scene, self.subject, rng), self.traced) for _ in range(self.scenes)]
        rest = {
            name: np.concatenate([getattr(take, name) for take in takes])
            for name in ("context", "seconds", "hand", "spans")
        }
        ends = np.cumsum([(len(take.maps), len(take.spans)) for take in takes], axis=0)
        with replacing(self._maps_path) as draft:
            np.savez(self._maps_path.with_suffix(".npz"), ends=ends, allow_pickle=False, **rest)
            np.save(draft, np.concatenate([take.maps for take in takes]))

    def read(self) -> Iterator[SceneSequence]:
        """The maps stay on disk until they are used."""
        with np.load(self._maps_path.with_suffix(".npz")) as rest:
            step_ends, span_ends = rest["ends"][:-1].T
            by_step = (np.load(self._maps_path, mmap_mode="r"), rest["context"], rest["seconds"], rest["hand"])
            columns = [np.split(np.asarray(each), step_ends) for each in by_step] + [np.split(rest["spans"], span_ends)]
        return (SceneSequence(*take) for take in zip(*columns, strict=True))


def film(stage_scene: Callable[[], Scene], traced: bool) -> SceneSequence:
    """Stages scenes until one can be made out."""
    if traced:
        return _traced(stage_scene())
    while not _can_be_seen(take := _rendered(stage_scene())):
        pass
    return take


def _rendered(scene: Scene) -> SceneSequence:
    reader, steps, hands = MotionReader(), [], []
    for frame in render(scene, working_size(scene.aspect), in_colour=False):
        if step := reader.read(frame.image, frame.seconds):
            steps.append(step)
            hands.append([*frame.hand, *frame.hand_velocity])
    for step in reader.freeze():
        steps.append(step)
        hands.append([0, 0, 0, 0])
    return SceneSequence(
        np.array([step.maps for step in steps]),
        np.array([step.context for step in steps]),
        np.array([step.seconds for step in steps], np.float32),
        (np.array(hands) / math.sqrt(scene.aspect)).astype(np.float32),
        _spans(scene),
    )


def _traced(scene: Scene) -> SceneSequence:
    seconds = np.unique(scene.sensor.schedule(scene.seconds, Rng(scene.seed))[1])
    hands = np.hstack(busier_hand(scene, seconds)) / math.sqrt(scene.aspect)
    stepped = _stepped(seconds, hands[:, :2])
    seconds, hands = seconds[stepped], hands[stepped]
    seconds = np.append(seconds, seconds[-1] + FREEZE_SECONDS * np.arange(1, FREEZE_STEPS + 1))
    hands, nothing = np.pad(hands, ((0, FREEZE_STEPS), (0, 0))), np.empty((len(seconds), 0), np.int8)
    return SceneSequence(nothing, nothing, seconds.astype(np.float32), hands.astype(np.float32), _spans(scene))


def _stepped(seconds: Floats, places: Floats) -> list[int]:
    """The frames that the motion reader would make steps of, if its window just held the hand's path."""
    creep = min(1, 0.25 + float(np.ptp(places, axis=0).max())) * 1.5 / CELLS
    times, points, kept = seconds.tolist(), (places @ (1, 1j)).tolist(), [0]
    for index in range(1, len(times)):
        if times[index] - times[kept[-1]] >= CREEPING_STEP_SECONDS or abs(points[index] - points[kept[-1]]) > creep:
            kept.append(index)
    return kept


def _spans(scene: Scene) -> Floats:
    return np.array([(span.label, span.start, span.recognisable, span.end) for span in scene.spans], SPAN)


def _can_be_seen(take: SceneSequence) -> bool:
    """A gesture that is lost in the dark or outside the picture would teach the network to guess."""
    changed = (take.maps[..., MAP_NAMES.index("change")] > 12).sum(axis=(1, 2)) >= 3
    changed &= (np.abs(take.hand_in_picture) < 0.6).all(axis=1)
    during = [changed[(take.seconds > span["start"]) & (take.seconds < span["end"] + 0.1)] for span in take.spans]
    return all(seen.sum() >= max(2, 0.55 * len(seen)) for seen in during)
