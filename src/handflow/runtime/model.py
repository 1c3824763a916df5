"""A loaded model: the Python interface."""

import numbers
import os
import threading
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, overload

import cv2

from handflow.arrays import Arrays, Image
from handflow.errors import HandflowError, UnfitGraphError
from handflow.runtime.controls import Control, check_controls
from handflow.runtime.events import Event, Reading
from handflow.runtime.graph import Graph, OpenGraph
from handflow.runtime.hands.session import HandModel, HandSession
from handflow.runtime.model_file import BUILT_IN_FOLDER, ModelFile, read_model_file
from handflow.runtime.runners import ClipRunner, StepRunner
from handflow.runtime.steering import Steering
from handflow.runtime.stream import Session, Stream, merged
from handflow.runtime.taught.session import TaughtModel
from handflow.runtime.watch import Watch, news_in
from handflow.terms import FOLDER_FPS, NONE, SENSITIVITY, Architecture, View
from handflow.video.folders import is_picture, read_picture
from handflow.video.frame import Frame
from handflow.video.sources import Source, read_frames
from handflow.video.zones import zone_of

_RUNNERS: dict[str, type[HandModel | TaughtModel | StepRunner | ClipRunner]] = {
    "hands": HandModel,
    "taught": TaughtModel,
    Architecture.STREAM: StepRunner,
}


@dataclass(frozen=True)
class Prediction:
    """What a clip shows. `scores` has every label and `none`, and adds up to 1."""

    label: str
    score: float
    scores: dict[str, float]


class Model:
    """Make one with `handflow.load`. Threads may share it, and another process that is sent it loads its files."""

    def __init__(self, *files: ModelFile, open_graph: OpenGraph = Graph) -> None:
        self.files = tuple(file.path.absolute() for file in files)
        self._origin = self.files, os.urandom(8)
        # OpenCV's idle threads spin between our many small calls, which doubles the CPU time and saves none.
        cv2.setNumThreads(1)
        shared = cache(open_graph)  # Models with the same detector share it, and so share a pass over the frame.
        self._parts = [(each.manifest, _runner(each, shared)) for file in files for each in file.models]
        self._labels = tuple(dict.fromkeys(label for file in files for label in file.labels[1:]))

    def __reduce__(self) -> tuple[object, ...]:
        return _load_once, self._origin

    @property
    def labels(self) -> tuple[str, ...]:
        """The gestures that it knows, without `none`."""
        return self._labels

    def stream(
        self,
        view: View | str = View.FACING,
        sensitivity: float = SENSITIVITY,
        zone: Sequence[float] | None = None,
        controls: Sequence[Control] = (),
    ) -> Stream:
        """For a program that owns the camera and pushes its frames."""
        view = View(view)
        if not (isinstance(sensitivity, numbers.Real) and 0 <= sensitivity <= 1):
            raise HandflowError(f"the sensitivity must be a number from 0 to 1, not {sensitivity!r}")
        check_controls(controls, [label for runner in self._of_poses for label in runner.manifest.labels[1:]])
        sessions: list[Session] = []
        by_detector: dict[Graph, dict[HandModel, dict[str, float]]] = {}
        taken: set[str] = set()  # A label that two models know belongs to the first, or it would fire twice.
        for manifest, runner in self._parts:
            thresholds = {
                label: each for label, each in manifest.thresholds_at(sensitivity).items() if label not in taken
            }
            # A taught model keeps the gestures that it was added to from firing twice by itself.
            taken.update(set(thresholds) - (runner.earlier if isinstance(runner, TaughtModel) else set()))
            if isinstance(runner, HandModel):
                by_detector.setdefault(runner.detector, {})[runner] = thresholds
            else:
                sessions.append(runner.session(view, thresholds))
        following = [HandSession(detector, models, view) for detector, models in by_detector.items()]
        return Stream(
            [*following, *sessions],
            lambda: HandSession(built_in_detector(), {}, view),
            zone_of(zone),
            Steering(controls, view) if controls else None,
            [runner for runner in self._of_poses if any(each.pose in runner.manifest.labels for each in controls)],
        )

    @overload
    def watch(
        self,
        source: Source,
        view: View | str = ...,
        folder_fps: float = ...,
        reconnect: bool = ...,
        sensitivity: float = ...,
        zone: Sequence[float] | None = ...,
    ) -> Watch[Event]: ...

    @overload
    def watch(
        self,
        source: Source,
        view: View | str = ...,
        folder_fps: float = ...,
        reconnect: bool = ...,
        sensitivity: float = ...,
        zone: Sequence[float] | None = ...,
        *,
        controls: Sequence[Control],
    ) -> Watch[Event | Reading]: ...

    def watch(
        self,
        source: Source,
        view: View | str = View.FACING,
        folder_fps: float = FOLDER_FPS,
        reconnect: bool = True,
        sensitivity: float = SENSITIVITY,
        zone: Sequence[float] | None = None,
        *,
        controls: Sequence[Control] = (),
    ) -> Watch[Any]:
        """Events as they happen in a video file, a folder of frames, a camera (by index) or a stream URL.

        The readings of any `controls` come among them.
        """
        stream, stop = self.stream(view, sensitivity, zone, controls), threading.Event()
        return Watch(news_in(self.frames_of(source, folder_fps, reconnect=reconnect, stop=stop), stream), stop)

    def frames_of(
        self,
        source: Source,
        folder_fps: float,
        finite: bool = False,
        reconnect: bool = True,
        stop: threading.Event | None = None,
        name: str | None = None,
    ) -> Iterator[Frame]:
        """Perhaps without those that this model would ignore."""
        spacings = {runner.SPACING_SECONDS for _, runner in self._parts}
        spacing_seconds = spacings.pop() if len(spacings) == 1 else 0
        return read_frames(
            source, folder_fps, finite, reconnect=reconnect, spacing_seconds=spacing_seconds, stop=stop, name=name
        )

    def watch_frames(
        self, frames: Iterable[Frame], view: View | str = View.FACING, sensitivity: float = SENSITIVITY
    ) -> Iterator[Event]:
        """`watch`, for frames from handflow's own readers."""
        return (each for each in news_in(frames, self.stream(view, sensitivity)) if isinstance(each, Event))

    def classify(self, clip: Source, view: View | str = View.FACING, folder_fps: float = FOLDER_FPS) -> Prediction:
        """The gesture in a clip, or `none`; if there are several, the last. A pose may be in a photo."""
        if self._of_poses and not isinstance(clip, int) and is_picture(Path(clip)):
            return self.classify_photo(read_picture(Path(clip)))
        return self.classify_frames(self.frames_of(clip, folder_fps, finite=True), view)

    def classify_photo(self, rgb_photo: Image) -> Prediction:
        if not self._of_poses:
            raise HandflowError("a photo shows no movement, and the model knows no poses")
        return _prediction(merged(runner.photo_scores(rgb_photo) for runner in self._of_poses), self.labels)

    def classify_frames(self, frames: Iterable[Frame], view: View | str = View.FACING) -> Prediction:
        """`classify`, for frames from handflow's own readers."""
        (_, first), *others = self._parts
        if not others and isinstance(first, StepRunner | ClipRunner):
            return _prediction(first.scores(frames, View(view)), self.labels)
        stream = self.stream(view)
        deque(map(stream.take, frames), maxlen=0)
        stream.finish()
        return _prediction(stream.summary, self.labels)

    @property
    def _of_poses(self) -> list[HandModel]:
        return [runner for _, runner in self._parts if isinstance(runner, HandModel) and runner.classifier]


def load(model: str | os.PathLike[str] = "commands", *others: str | os.PathLike[str]) -> Model:
    """A built-in model by name (`commands`, `poses`, `shapes` or `digits`), or a .handflow file by path.

    Several run together, as one model that knows all their gestures.
    """
    return Model(*(read_model_file(each if isinstance(each, str) else Path(each)) for each in (model, *others)))


def read_usable(model: str | Path) -> ModelFile:
    """For work on the file itself. It is refused wherever `load` would refuse it."""
    file = read_model_file(model)
    Model(file)
    return file


def _runner(file: ModelFile, open_graph: OpenGraph) -> HandModel | TaughtModel | StepRunner | ClipRunner:
    kind = _RUNNERS.get(file.manifest.architecture, ClipRunner)
    if file.manifest.inputs != kind.INPUTS:
        raise HandflowError(f"{file.path}: needs the preprocessing {file.manifest.inputs!r}, which this handflow lacks")
    if file.path.parent != BUILT_IN_FOLDER:
        for content in file.graphs.values():
            _validate_once(file.path, content, kind.RUNS_ON_LOADING)
    with _blaming(file.path):
        return kind(file, open_graph)


def _prediction(scores: dict[str, float], labels: Iterable[str]) -> Prediction:
    scores = {label: scores.get(label, 0.0) for label in (NONE, *labels)}
    label = max(scores, key=scores.__getitem__)
    return Prediction(label, scores[label], scores)


@cache
def built_in_detector() -> Graph:
    return Graph(read_model_file("poses").graphs["detector"])


@lru_cache(maxsize=1)
def _load_once(paths: tuple[Path, ...], identity: bytes) -> Model:
    """A worker process outlives a job, and by the next one a file may have been trained again."""
    return load(*paths)


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except UnfitGraphError as error:
        raise HandflowError(f"{path}: its network {error}") from error
    except Exception as error:  # The exceptions of ONNX and ONNX Runtime have no common base.
        raise HandflowError(f"{path}: its network is damaged") from error


def _validate_once(path: Path, content: bytes, run_on_loading: bool) -> None:
    """The cache remembers a pass, since importing ONNX takes longer than all the rest of loading."""
    import hashlib

    from handflow.datasets.cache import Cache, key_of

    def passed() -> Arrays:
        from handflow.runtime.validation import validate

        with _blaming(path):
            validate(content, run_on_loading)
        return {}

    Cache().fetch(key_of("vetted", run_on_loading, hashlib.sha256(content).digest()), passed)
