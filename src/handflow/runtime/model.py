"""A loaded model: the Python interface."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import cv2

from handflow.arrays import Arrays
from handflow.errors import HandflowError, UnfitGraphError
from handflow.runtime.graph import Graph
from handflow.runtime.model_file import BUILT_IN_FOLDER, ModelFile, read_model_file
from handflow.runtime.runners import ClipRunner, StepRunner
from handflow.runtime.spotting import Event
from handflow.runtime.stream import Stream
from handflow.terms import FOLDER_FPS, Architecture, View
from handflow.video.frame import Frame
from handflow.video.sources import Source, read_frames


@dataclass(frozen=True)
class Prediction:
    """What a clip shows. `scores` has every label and `none`, and adds up to 1."""

    label: str
    score: float
    scores: dict[str, float]


class Model:
    """Make one with `handflow.load`. Threads may share it, and another process that is sent it loads its file."""

    def __init__(self, file: ModelFile, open_graph: Callable[[bytes, int], Graph] = Graph) -> None:
        self._manifest = manifest = file.manifest
        self._origin = file.path.absolute(), os.urandom(8)
        kind = StepRunner if manifest.architecture is Architecture.STREAM else ClipRunner
        if manifest.inputs != kind.INPUTS:
            raise HandflowError(f"{file.path}: needs the preprocessing {manifest.inputs!r}, which this handflow lacks")
        # OpenCV's idle threads spin between our many small calls, which doubles the CPU time and saves none.
        cv2.setNumThreads(1)
        if file.path.parent != BUILT_IN_FOLDER:
            for content in file.graphs.values():
                _vet_once(file.path, content, kind.RUNS_ON_LOADING)
        with _blaming(file.path):
            self._runner = kind(manifest, file.graphs, open_graph)

    def __reduce__(self) -> tuple[object, ...]:
        return _load_once, self._origin

    @property
    def labels(self) -> tuple[str, ...]:
        """The gestures that it knows, without `none`."""
        return tuple(self._manifest.labels[1:])

    def stream(self, view: View | str = View.FACING) -> Stream:
        """For a program that owns the camera and pushes its frames."""
        return self._runner.stream(View(view))

    def watch(
        self, source: Source, view: View | str = View.FACING, folder_fps: float = FOLDER_FPS, reconnect: bool = True
    ) -> Iterator[Event]:
        """Events as they happen in a video file, a folder of frames, a camera (by index) or a stream URL."""
        return self.watch_frames(self.frames_of(source, folder_fps, reconnect=reconnect), view)

    def frames_of(
        self, source: Source, folder_fps: float, finite: bool = False, reconnect: bool = True
    ) -> Iterator[Frame]:
        """Perhaps without those that this model would ignore."""
        spacing_seconds = self._runner.SPACING_SECONDS
        return read_frames(source, folder_fps, finite, reconnect=reconnect, spacing_seconds=spacing_seconds)

    def watch_frames(self, frames: Iterable[Frame], view: View | str = View.FACING) -> Iterator[Event]:
        """`watch`, for frames from handflow's own readers."""
        stream = self.stream(view)
        for events in map(stream.take, frames):  # No frame is held while the next is decoded.
            yield from events
        yield from stream.finish()

    def classify(self, clip: Source, view: View | str = View.FACING, folder_fps: float = FOLDER_FPS) -> Prediction:
        """The gesture in a clip, or `none`. If there are several, the last."""
        return self.classify_frames(self.frames_of(clip, folder_fps, finite=True), view)

    def classify_frames(self, frames: Iterable[Frame], view: View | str = View.FACING) -> Prediction:
        """`classify`, for frames from handflow's own readers."""
        scores = self._runner.scores(frames, View(view))
        label = max(scores, key=scores.__getitem__)
        return Prediction(label, scores[label], scores)


def load(model: str | os.PathLike[str] = "commands") -> Model:
    """A built-in model by name (`commands`, `shapes` or `digits`), or a .handflow file by path."""
    return Model(read_model_file(model if isinstance(model, str) else Path(model)))


def read_usable(model: str | Path) -> ModelFile:
    """For work on the file itself. It is refused wherever `load` would refuse it."""
    file = read_model_file(model)
    Model(file)
    return file


@lru_cache(maxsize=1)
def _load_once(path: Path, identity: bytes) -> Model:
    """A worker process outlives a job, and by the next one the file may have been trained again."""
    return load(path)


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except UnfitGraphError as error:
        raise HandflowError(f"{path}: its network {error}") from error
    except Exception as error:  # The exceptions of ONNX and ONNX Runtime have no common base.
        raise HandflowError(f"{path}: its network is damaged") from error


def _vet_once(path: Path, content: bytes, run_on_loading: bool) -> None:
    """The cache remembers a pass, since importing ONNX takes longer than all the rest of loading."""
    import hashlib

    from handflow.datasets.cache import Cache, key_of

    def passed() -> Arrays:
        from handflow.runtime.vetting import vet

        with _blaming(path):
            vet(content, run_on_loading)
        return {}

    Cache().fetch(key_of("vetted", run_on_loading, hashlib.sha256(content).digest()), passed)
