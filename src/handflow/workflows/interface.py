"""`handflow.train` and `handflow.evaluate`."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from handflow.arrays import Image
from handflow.datasets.clips import Clip
from handflow.datasets.layouts import Dataset, read_dataset, tidied
from handflow.errors import HandflowError
from handflow.runtime.model import Model, load
from handflow.runtime.stream import check_frame
from handflow.terms import FOLDER_FPS, Progress, View
from handflow.training.config import TrainConfig
from handflow.workflows import evaluating, training

Example = Image | Sequence[Image]  # A photo, or a clip's frames.
Data = str | os.PathLike[str] | Mapping[str, Iterable[Example]]


@dataclass(frozen=True)
class Report:
    accuracy: float
    clips: int
    confusion: dict[str, dict[str, int]]  # For each true label, how often each answer was given.
    unreadable: list[str]


def _quietly(stage: str, done: int, total: int, remark: str) -> None:
    pass


def train(
    data: Data,
    out: str | os.PathLike[str],
    view: View | str = View.FACING,
    base: str | os.PathLike[str] | None = None,
    folder_fps: float | None = None,
    seed: int = 0,
    progress: Progress = _quietly,
) -> Model:
    """Teach a model from a dataset on disk, or from lists of RGB arrays by label, and write it to `out`."""
    config = TrainConfig(view=View(view), seed=seed, base=None if base is None else os.fspath(base))
    with _dataset(data, folder_fps) as dataset:
        training.train(dataset, Path(out), config, progress)
    return load(Path(out))


def evaluate(
    model: Model,
    data: Data,
    view: View | str = View.FACING,
    folder_fps: float | None = None,
    progress: Progress = _quietly,
) -> Report:
    """Classify every clip or photo of a dataset, or of its test split if it has one."""
    if not isinstance(model, Model) or len(model.files) > 1:
        raise HandflowError("evaluate takes one model, from handflow.load or handflow.train")
    with _dataset(data, folder_fps) as dataset:
        evaluation = evaluating.evaluate(str(model.files[0]), dataset, View(view), None, False, progress)
    card = evaluation.scorecard
    return Report(card.accuracy, len(card.answers), card.confusion, evaluation.unreadable)


@contextmanager
def _dataset(data: Data, folder_fps: float | None) -> Iterator[Dataset]:
    """Arrays go to disk, where worker processes can read them and the cache can know them."""
    if not isinstance(data, Mapping):
        yield read_dataset(Path(data), folder_fps)
        return
    with tempfile.TemporaryDirectory() as folder:
        examples = ((str(label), example) for label, each in data.items() for example in each)
        clips = [Clip(_written(example, Path(folder, str(n))), label) for n, (label, example) in enumerate(examples)]
        if not clips:
            raise HandflowError("there are no examples")
        yield Dataset(
            Path("the examples"), "arrays", tidied(Path("the examples"), clips, folder_fps or FOLDER_FPS), [], [], []
        )


def _written(example: Example, path: Path) -> Path:
    if isinstance(example, np.ndarray) and example.ndim < 4:
        check_frame(example)
        path = path.with_suffix(".bmp")
        path.write_bytes(cv2.imencode(".bmp", example[..., ::-1])[1].tobytes())
        return path
    path.mkdir()
    for index, frame in enumerate(example):
        check_frame(frame)
        _written(frame, path / str(index))
    return path
