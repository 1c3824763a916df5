"""Teaching from a few clips: one model is tested on clips that were held out, and another learns them all."""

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
from handflow.workflows.evaluating import Judge
from handflow.workflows.runs import run_folder
from handflow.workflows.training import Request, Trained, train, train_on, with_sketches

CHECKING = "Checking on held-out takes"


def check_then_train(
    data: Path, out: Path, request: Request, progress: Callable[[str, str, int, int, str], None]
) -> tuple[Trained, Scorecard]:
    """`progress` is given the phase first. A gesture's latest clips are held out, being the least like its first."""
    dataset, classes = read_dataset(data), defaultdict[str, list[Clip]](list)
    seen, _ = for_learning(dataset.clips, request.seed)
    for clip in seen:
        classes[clip.label].append(clip)
    held = [clip for clips in classes.values() if len(clips) > 1 for clip in clips[-max(1, len(clips) // 3) :]]
    scorecard = Scorecard()
    if any(clip.label != NONE for clip in held):
        with run_folder(out.resolve()) as folder:
            checking, trial = partial(progress, CHECKING), folder / f"trial{SUFFIX}"
            train_on(without(seen, held), [], trial, with_sketches(request, dataset), checking)
            scorecard, _ = Judge.of(trial, request.view).classify_all(held, checking)
            trial.unlink()
    return train(data, out, request, partial(progress, "Learning from every take")), scorecard
