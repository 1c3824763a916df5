"""A rendered performance, recognised."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from handflow.runtime.events import Event
from handflow.runtime.model import load
from handflow.simulate.camera import Shot
from handflow.simulate.chance import Chance
from handflow.simulate.clips import write_scene
from handflow.simulate.gestures import vocabulary
from handflow.simulate.scenes import Scene, Stage
from handflow.terms import View
from handflow.workflows.watching import Watcher

PROGRAMME = ("swipe_left", "swipe_right", "circle_cw", "swipe_up", "wave")
SEED = 6


def performance() -> Scene:
    gestures = {gesture.label: gesture for gesture in vocabulary("commands")}
    stage = Stage(Shot.MEDIUM, Chance(SEED), aspect=4 / 3)
    for label in PROGRAMME:
        stage.pause(0.6)
        stage.gesture(gestures[label])
    stage.pause(0.6)
    return stage.scene(30, harsh=False)


def demo(out: Path) -> Iterator[Event]:
    with tempfile.TemporaryDirectory() as folder:
        video = Path(folder, "performance.mp4")
        write_scene(performance(), video, View.FACING, short_side=480)
        yield from (each for each in Watcher(load("commands")).draw(video, out) if isinstance(each, Event))
