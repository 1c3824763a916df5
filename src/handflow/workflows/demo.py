"""A rendered performance that ships in the package, recognised."""

from collections.abc import Iterator
from pathlib import Path

from handflow.runtime.events import Event
from handflow.runtime.model import load
from handflow.workflows.watching import Watcher

CLIP = Path(__file__).with_name("demo.mp4")  # Made by scripts/render_samples.py.
PROGRAMME = ("swipe_left", "swipe_right", "circle_cw", "swipe_up", "wave")


def demo(out: Path) -> Iterator[Event]:
    return (each for each in Watcher(load("commands")).draw(CLIP, out) if isinstance(each, Event))
