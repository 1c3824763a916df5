"""A loaded model: the Python interface."""

import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2

from handflow.errors import HandflowError
from handflow.motion.inputs import INPUTS_NAME
from handflow.runtime.model_file import SUFFIX, read_model_file
from handflow.runtime.network import Network
from handflow.runtime.spotting import Event
from handflow.runtime.stream import Stream
from handflow.terms import BUILT_IN_MODELS, FOLDER_FPS, NONE, View
from handflow.video.frame import Frame
from handflow.video.sources import Source, read_frames

BUILT_IN_FOLDER = Path(__file__).parent.parent / "models"
# The network forgets a gesture after some seconds, so a clip that runs on is judged from just after its last event.
MEMORY_SECONDS, SETTLING_SECONDS = 4.0, 1.0


@dataclass(frozen=True)
class Prediction:
    """What a clip shows. `scores` has every label and `none`, and adds up to 1."""

    label: str
    score: float
    scores: dict[str, float]


class Model:
    """Make one with `handflow.load`. Threads may share it."""

    def __init__(self, path: Path) -> None:
        self._manifest, graph = read_model_file(path)
        if self._manifest.inputs != INPUTS_NAME:
            raise HandflowError(f"{path}: needs the preprocessing {self._manifest.inputs!r}, which this handflow lacks")
        # OpenCV's idle threads spin between our many small calls, which doubles the CPU time and saves none.
        cv2.setNumThreads(1)
        self._network = Network(graph, len(self._manifest.labels), path)

    @property
    def labels(self) -> tuple[str, ...]:
        """The gestures that it knows, without `none`."""
        return tuple(self._manifest.labels[1:])

    def stream(self, view: View | str = View.FACING) -> Stream:
        """For a program that owns the camera and pushes its frames."""
        return Stream(self._manifest, self._network, View(view))

    def watch(self, source: Source, view: View | str = View.FACING, folder_fps: float = FOLDER_FPS) -> Iterator[Event]:
        """Events as they happen in a video file, a folder of frames, a camera (by index) or a stream URL."""
        stream = self.stream(view)
        for frame in read_frames(source, folder_fps):
            yield from stream.take(frame)
        yield from stream.finish()

    def classify(self, clip: Source, view: View | str = View.FACING, folder_fps: float = FOLDER_FPS) -> Prediction:
        """The gesture in a clip, or `none`. If there are several, the last."""
        return self.classify_frames(read_frames(clip, folder_fps, finite=True), view)

    def classify_frames(self, frames: Iterable[Frame], view: View | str = View.FACING) -> Prediction:
        """`classify`, for frames from handflow's own readers."""
        stream = self.stream(view)
        fired_at, settled, seconds = math.inf, stream.summary, 0.0
        for frame in frames:
            seconds = frame.seconds
            if stream.take(frame):
                fired_at = seconds
            if 0 <= seconds - fired_at < SETTLING_SECONDS:
                settled = stream.summary
        stream.finish()
        scores = stream.summary
        if seconds - fired_at > MEMORY_SECONDS and scores[NONE] > settled[NONE]:
            scores = settled
        label = max(scores, key=scores.__getitem__)
        return Prediction(label, scores[label], scores)


def load(model: str | os.PathLike[str] = "commands") -> Model:
    """A built-in model by name (`commands`, `shapes` or `digits`), or a .handflow file by path."""
    if model in BUILT_IN_MODELS:
        return Model(BUILT_IN_FOLDER / f"{model}{SUFFIX}")
    if not os.path.isfile(model):  # noqa: PTH113 (Path.is_file raises for a name that is too long)
        raise HandflowError(f"{model}: no such model file; the built-in models are {', '.join(BUILT_IN_MODELS)}")
    return Model(Path(model))
