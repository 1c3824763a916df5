"""Teaching from a few clips: one model learns them all, and another is tested on clips that were held out."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

from handflow.datasets.clips import Clip
from handflow.datasets.layouts import read_dataset
from handflow.datasets.splits import for_learning, without
from handflow.evaluation.metrics import Scorecard
from handflow.runtime.model_file import SUFFIX
from handflow.terms import NONE
from handflow.training.config import TrainConfig
from handflow.workflows.evaluating import Judge
from handflow.workflows.runs import run_folder
from handflow.workflows.training import Trained, train, train_on, with_sketches

LEARNING, CHECKING = "Learning from every take", "Checking on held-out takes"


def train_then_check(
    data: Path, out: Path, config: TrainConfig, progress: Callable[[str, str, int, int, str], None]
) -> tuple[Trained, Scorecard]:
    """`progress` is given the phase first. A gesture's latest clips are held out, being the least like its first."""
    trained = train(data, out, config, partial(progress, LEARNING))
    dataset, classes = read_dataset(data), defaultdict[str, list[Clip]](list)
    seen, _ = for_learning(dataset.clips, config.seed)
    for clip in seen:
        classes[clip.label].append(clip)
    held = [clip for clips in classes.values() if len(clips) > 1 for clip in clips[-max(1, len(clips) // 3) :]]
    scorecard = Scorecard()
    if any(clip.label != NONE for clip in held):
        with run_folder(out.resolve()) as folder:
            checking, trial = partial(progress, CHECKING), folder / f"trial{SUFFIX}"
            train_on(without(seen, held), [], trial, with_sketches(config, dataset), checking)
            scorecard, _ = Judge.of(trial, config.view).classify_all(held, checking)
            trial.unlink()
    return trained, scorecard
