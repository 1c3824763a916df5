"""Labelled video files of rendered gestures."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2

from handflow.datasets.tables import TABLE_NAME, write_table
from handflow.errors import HandflowError
from handflow.parallel import in_processes
from handflow.simulate.camera import FACING_SHOTS, Shot
from handflow.simulate.gestures import Gesture
from handflow.simulate.given_paths import Sketch
from handflow.simulate.render import render
from handflow.simulate.rng import Rng
from handflow.simulate.scenes import Scene, Stage, idle
from handflow.terms import NONE, Progress, View
from handflow.video.folders import listing
from handflow.video.frame import Frame
from handflow.video.writing import video_writer

SHORT_SIDE = 240


@dataclass(frozen=True)
class Order:
    """One clip to render. With no gesture, it shows everyday motion."""

    gesture: Gesture | None
    group: str = ""

    @classmethod
    def of(cls, sketch: Sketch) -> Order:
        return cls(Gesture(sketch.label, (sketch.points,), size=(0.5, 0.95), recorded=True), sketch.group)


@dataclass(frozen=True)
class _Job:
    gesture: Gesture | None
    path: Path
    view: View
    harsh: bool
    seed: tuple[int, int]

    def run(self) -> None:
        rng = Rng(*self.seed)
        shots = self.gesture.shots if self.gesture else FACING_SHOTS
        shot = Shot.FIRST_PERSON if self.view is View.FIRST_PERSON else rng.pick(shots)
        stage = Stage(shot, rng, pointing=rng.odds(0.5))
        if self.gesture is None:
            idle(stage, rng)
        elif self.gesture.recorded:
            stage.trimmed(self.gesture)
        else:
            stage.pause(0.3)
            stage.gesture(self.gesture)
            stage.pause(0.2)
        write_scene(stage.scene(30, self.harsh), self.path, self.view, SHORT_SIDE)


def frames_of(scene: Scene, view: View, short_side: int) -> Iterator[Frame]:
    aspect = scene.aspect
    width, height = (2 * round(short_side * max(1, ratio) / 2) for ratio in (aspect, 1 / aspect))
    for frame in render(scene, (width, height)):
        yield Frame(frame.seconds, partial(cv2.flip, frame.image, 1) if view.reverses_sides else frame.image.view)


def write_scene(scene: Scene, path: Path, view: View, short_side: int) -> None:
    with video_writer(path) as write:
        for frame in frames_of(scene, view, short_side):
            write(frame.image, frame.seconds)


def write_clips(orders: Sequence[Order], out: Path, view: View, harsh: bool, seed: int, progress: Progress) -> None:
    """Class folders and a table. A clip without a group gets its own, since each has its own person and room."""
    if out.exists() and listing(out):
        raise HandflowError(f"{out}: is not empty; give a new folder, so that nothing is overwritten or mixed in")
    jobs, rows, counts = [], [], Counter[str]()
    for index, order in enumerate(orders):
        label = order.gesture.label if order.gesture else NONE
        counts[label.casefold()] += 1  # Labels that differ only in case share a folder on some systems.
        name = f"{label}/{label}_{counts[label.casefold()]:04}.mp4"
        jobs.append(_Job(order.gesture, out / name, view, harsh, (seed, index)))
        rows.append((name, label, order.group or f"scene{index:05}"))
    for done, _ in enumerate(in_processes(_Job.run, jobs), 1):
        progress("Rendering", done, len(jobs), "")
    write_table(out / TABLE_NAME, rows)
