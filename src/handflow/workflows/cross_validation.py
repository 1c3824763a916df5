"""Training on some clips and testing on the rest, in a way that can be stopped and started again."""

import json
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from handflow.datasets.clips import Clip
from handflow.datasets.layouts import Dataset
from handflow.datasets.splits import folds, for_learning, has_groups, without
from handflow.datasets.survey import check
from handflow.errors import HandflowError
from handflow.evaluation.metrics import Scorecard
from handflow.evaluation.report import Evaluation
from handflow.extras import need
from handflow.files import replacing
from handflow.runtime.model_file import SUFFIX
from handflow.terms import Progress
from handflow.training.config import TrainConfig
from handflow.workflows.evaluating import Judge
from handflow.workflows.runs import run_folder
from handflow.workflows.training import MOST_FAULTS_NAMED, fingerprint, paper_recipe, train_on


@dataclass(frozen=True)
class Run:
    model: Path
    judge: Judge
    seconds: float  # Of training, decoding included unless the cache had it.
    parameters: int
    history: list[dict[str, float]]


def trained_once(
    train_set: Sequence[Clip], val_set: Sequence[Clip], config: TrainConfig, model: Path, progress: Progress
) -> Run:
    """Does not train if an earlier call has left `model`, so its name must stand for the clips and the config."""
    record = model.with_suffix(".json")
    if not (record.exists() and model.exists()):
        started = time.monotonic()
        outcome = train_on(train_set, val_set, model, config, progress).outcome
        figures = {"seconds": time.monotonic() - started, "parameters": outcome.parameters, "history": outcome.history}
        with replacing(record, durable=True) as draft:
            draft.write_text(json.dumps(figures))
    return Run(model, Judge.of(model, config.view), **json.loads(record.read_text()))


def cross_validate(dataset: Dataset, config: TrainConfig, count: int, grouped: bool, progress: Progress) -> Evaluation:
    """Every clip is tested once, whatever split the dataset gives it."""
    need("train")
    recipe = paper_recipe(config)
    readable, faults = check(dataset.clips, progress)
    clips = [replace(each.clip, split=None) for each in readable]
    if not clips:
        raise HandflowError(*faults[:MOST_FAULTS_NAMED], f"{dataset.path}: has no clips that can be read")
    parts = folds(clips, count, config.seed, grouped)
    scorecard, accuracies = Scorecard(), []
    with run_folder(fingerprint(readable), config, count, grouped) as folder:
        for index, held in enumerate(parts):
            progress("Folds", index, len(parts), "")
            train_set, val_set = for_learning(
                without(clips, held), config.seed, bool(recipe and recipe.needs_validation)
            )
            run = trained_once(train_set, val_set, config, folder / f"fold-{index}{SUFFIX}", progress)
            fold, _ = run.judge.classify_all(held, progress)
            scorecard.answers += fold.answers
            accuracies.append(fold.accuracy)
            progress("Folds", index + 1, len(parts), f"accuracy {fold.accuracy:.1%}")
        for model in folder.glob("fold-*"):
            model.unlink()
    kind = "grouped" if grouped and has_groups(clips) else "stratified"
    subject = f"{config.architecture} on {dataset.path}, in {len(parts)} {kind} folds"
    return Evaluation(subject, scorecard, faults, folds=accuracies)
