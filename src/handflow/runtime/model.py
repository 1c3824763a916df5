"""A loaded model: the Python interface."""

import math
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from handflow.errors import HandflowError
from handflow.motion.clip_inputs import CLIP_INPUTS_NAME
from handflow.motion.inputs import INPUTS_NAME
from handflow.runtime.followers import Follower, StepFollower, read_through
from handflow.runtime.graph import Graph
from handflow.runtime.model_file import ModelFile, read_model_file
from handflow.runtime.spotting import Event
from handflow.runtime.stream import Stream
from handflow.runtime.windows import WindowFollower, clip_scores
from handflow.terms import FOLDER_FPS, NONE, Architecture, View
from handflow.video.frame import Frame
from handflow.video.sources import Source, read_frames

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

    def __init__(self, file: ModelFile, open_graph: Callable[[bytes, int], Graph] = Graph) -> None:
        self._manifest = manifest = file.manifest
        self._takes_clips = manifest.architecture is not Architecture.STREAM
        if manifest.inputs != (CLIP_INPUTS_NAME if self._takes_clips else INPUTS_NAME):
            raise HandflowError(f"{file.path}: needs the preprocessing {manifest.inputs!r}, which this handflow lacks")
        # OpenCV's idle threads spin between our many small calls, which doubles the CPU time and saves none.
        cv2.setNumThreads(1)
        try:
            # A step is too small to share out. With 0, ONNX Runtime uses every core.
            threads = 0 if self._takes_clips else 1
            self._graphs = {name: open_graph(content, threads) for name, content in file.graphs.items()}
            scored = self._try_graphs()
        except Exception as error:  # ONNX Runtime's exceptions have no common base.
            raise HandflowError(f"{file.path}: its network is damaged") from error
        if scored != len(manifest.labels):
            raise HandflowError(
                f"{file.path}: is damaged: its network scores {scored} labels, not {len(manifest.labels)}"
            )

    @property
    def labels(self) -> tuple[str, ...]:
        """The gestures that it knows, without `none`."""
        return tuple(self._manifest.labels[1:])

    def stream(self, view: View | str = View.FACING) -> Stream:
        """For a program that owns the camera and pushes its frames."""
        return Stream(self._manifest, self._follower(View(view)), View(view))

    def watch(
        self, source: Source, view: View | str = View.FACING, folder_fps: float = FOLDER_FPS, reconnect: bool = True
    ) -> Iterator[Event]:
        """Events as they happen in a video file, a folder of frames, a camera (by index) or a stream URL."""
        stream = self.stream(view)
        for frame in read_frames(source, folder_fps, reconnect=reconnect):
            yield from stream.take(frame)
        yield from stream.finish()

    def classify(self, clip: Source, view: View | str = View.FACING, folder_fps: float = FOLDER_FPS) -> Prediction:
        """The gesture in a clip, or `none`. If there are several, the last."""
        return self.classify_frames(read_frames(clip, folder_fps, finite=True), view)

    def classify_frames(self, frames: Iterable[Frame], view: View | str = View.FACING) -> Prediction:
        """`classify`, for frames from handflow's own readers."""
        if self._takes_clips:
            values = clip_scores(self._graphs["clip"], self._manifest.clip, frames, View(view).reverses_sides)
            scores = dict(zip(self._manifest.labels, values.tolist(), strict=True))
        else:
            scores = self._summary(frames, view)
        label = max(scores, key=scores.__getitem__)
        return Prediction(label, scores[label], scores)

    def _summary(self, frames: Iterable[Frame], view: View | str) -> dict[str, float]:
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
        return settled if seconds - fired_at > MEMORY_SECONDS and scores[NONE] > settled[NONE] else scores

    def _follower(self, view: View) -> Follower:
        manifest, flip = self._manifest, view.reverses_sides
        if manifest.window_seconds:
            return WindowFollower(
                self._graphs["clip"], manifest.clip, manifest.window_seconds, len(manifest.labels), flip
            )
        return StepFollower(self._graphs, flip)

    def _try_graphs(self) -> int:
        """How many labels they score. A clip's graph is too slow to run for this."""
        if not self._takes_clips:
            return len(read_through(self._follower(View.FACING), _trial_frames())[0].event)
        graph, wanted = self._graphs["clip"], {name: list(each.shape) for name, each in self._manifest.clip.items()}
        if list(graph.shapes.items()) != list(wanted.items()) or not self._manifest.window_seconds:
            raise ValueError("its inputs are not those of the manifest")
        return graph.output_shapes["scores"][0]


def load(model: str | os.PathLike[str] = "commands") -> Model:
    """A built-in model by name (`commands`, `shapes` or `digits`), or a .handflow file by path."""
    return Model(read_model_file(model if isinstance(model, str) else Path(model)))


def read_usable(model: str | Path) -> ModelFile:
    """For work on the file itself. It is refused wherever `load` would refuse it."""
    file = read_model_file(model)
    Model(file)
    return file


def _trial_frames() -> list[Frame]:
    """Enough change to run every graph once, so that a damaged one is found on loading."""
    pictures = np.zeros((2, 32, 32, 3), np.uint8)
    pictures[1, 8:16, 8:16] = 255
    return [Frame(index / 4, partial(np.copy, picture)) for index, picture in enumerate(pictures)]
