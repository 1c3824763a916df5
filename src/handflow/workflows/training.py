"""From a dataset or sketches to a model file. torch is imported only once the input is known to be good."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from handflow.arrays import Floats
from handflow.datasets.clips import Clip
from handflow.datasets.layouts import Dataset, read_dataset
from handflow.datasets.splits import for_learning
from handflow.datasets.survey import Checked, check
from handflow.errors import HandflowError
from handflow.extras import need
from handflow.files import check_writable
from handflow.papers.recipes import recipe_for
from handflow.papers.settings import Recipe
from handflow.runtime.model import read_usable
from handflow.runtime.model_file import SUFFIX, ModelFile, read_model_file
from handflow.simulate.given_paths import read_paths
from handflow.teaching.movements import Examples, needs_appearance
from handflow.terms import MOST_GESTURES, NONE, Architecture, Progress, RecipeName, Spellings
from handflow.training.config import TrainConfig
from handflow.training.distributed import DistributedContext
from handflow.training.run import Outcome, TrainRun
from handflow.workflows.runs import run_folder
from handflow.workflows.teaching import joined, teach

MOST_FAULTS_NAMED = 20
FINE_TUNING_CLIPS = 1000


def paper_recipe(config: TrainConfig) -> Recipe | None:
    """None for `stream`. Options that the architecture has no use for are refused."""
    if config.architecture is Architecture.STREAM:
        unused = {"--recipe paper": config.recipe is RecipeName.PAPER, "--set": config.settings}
    else:
        unused = {
            "--from": config.base,
            "--paths": config.paths,
            "--steps": config.steps,
            "--appearance": config.appearance is not None,
            "--fine-tune": config.fine_tune is not None,
        }
    if given := [option for option, value in unused.items() if value]:
        raise HandflowError(f"{', '.join(given)} cannot be used with --arch {config.architecture}")
    if config.architecture is Architecture.STREAM:
        return None
    backbone = {"backbone": config.backbone} if config.backbone else {}
    return recipe_for(config.architecture, config.recipe, {**config.settings, **backbone})


@dataclass(frozen=True)
class Trained:
    labels: list[str]  # The gestures that were taught.
    clips: int
    outcome: Outcome
    logs: Path | None


def train(
    data: Path | Dataset | None, out: Path, config: TrainConfig, progress: Progress, folder_fps: float | None = None
) -> Trained:
    if not data and not config.paths:
        raise HandflowError("give a dataset to learn from, or sketches with --paths")
    if out.suffix != SUFFIX:
        raise HandflowError(f"{out}: the name of a model file must end in {SUFFIX}")
    check_writable(out)
    recipe = paper_recipe(config)
    dataset = read_dataset(data, folder_fps) if isinstance(data, Path) else data
    train_set, val_set = (
        for_learning(dataset.clips, config.seed, bool(recipe and recipe.needs_validation)) if dataset else ([], [])
    )
    if dataset and dataset.clips and not train_set:
        raise HandflowError(f"{dataset.path}: has no clips to train on, only a val or test split")
    trained = train_on(train_set, val_set, out, with_sketches(config, dataset) if dataset else config, progress)
    DistributedContext().part()
    trained.outcome.notes.extend(
        f"{folder} holds no clips, and was left out." for folder in (dataset.empty if dataset else ())
    )
    return trained


def with_sketches(config: TrainConfig, dataset: Dataset) -> TrainConfig:
    return replace(config, class_sketches=dataset.sketches) if config.architecture is Architecture.STREAM else config


def train_on(
    train_set: Sequence[Clip], val_set: Sequence[Clip], out: Path, config: TrainConfig, progress: Progress
) -> Trained:
    """Goes on from where an earlier run with the same clips, config and `out` was stopped."""
    base, recipe = read_usable(config.base) if config.base else None, paper_recipe(config)
    spell = Spellings((NONE, *(base.labels if base else ())))
    train_set, val_set = ([_respelt(clip, spell) for clip in clips] for clips in (train_set, val_set))
    sketches: dict[str, list[Floats]] = {}
    files = dict.fromkeys(config.paths) | {path: path.parent.name for path in config.class_sketches}
    for sketch in (sketch for path, label in files.items() for sketch in read_paths(path, label)):
        sketches.setdefault(spell(sketch.label), []).append(sketch.points)
    _labels(train_set, sketches, base)
    distributed = DistributedContext()
    checked, faults = _checked([*train_set, *val_set], distributed, progress)
    if faults and not config.skip_unreadable:
        advice = f"{len(faults)} unreadable; remove them, or add --skip-unreadable"
        raise HandflowError(*faults[:MOST_FAULTS_NAMED], advice)
    learnt = [checked[clip] for clip in train_set if clip in checked]
    labels = _labels([each.clip for each in learnt], sketches, base)
    skipped = [f"Skipped {fault}" for fault in faults[:MOST_FAULTS_NAMED]]
    held = [checked[clip] for clip in val_set if clip in checked and clip.label in labels]
    examples = Examples(learnt, sketches, config.view)
    is_large = len(learnt) >= FINE_TUNING_CLIPS and not (sketches or any(each.clip.is_photo for each in learnt))
    if not (recipe or (is_large if config.fine_tune is None else config.fine_tune)):
        notes = teach(examples, base, config, out, progress) if distributed.is_main else []
        distributed.gather(None)  # Nobody leaves before the model is written.
        notes += ["--steps was not used, since a few clips need no training."] * bool(config.steps)
        return Trained(labels[1:], len(learnt), Outcome(0, [], notes + skipped), None)
    if sketches:
        raise HandflowError("--fine-tune takes clips alone; add the sketches afterwards, with --from")
    need("train")
    with run_folder(out.resolve(), config, fingerprint(learnt), fingerprint(held)) as folder:
        run = TrainRun(labels, learnt, held, config, folder, progress, distributed)
        if recipe:
            from handflow.papers.train import train_paper

            outcome = train_paper(run, config.architecture, recipe, out)
        else:
            from handflow.training.heads.fine_tuning import fine_tune

            by_appearance = needs_appearance(examples, progress) if config.appearance is None else config.appearance
            outcome = fine_tune(run, by_appearance, head := folder / f"head{SUFFIX}" if base else out)
            if base and distributed.is_main:
                joined([read_model_file(head), *base.models]).write(out)
        distributed.gather(None)
        if distributed.is_main:
            from handflow.training.loop import forget_checkpoints

            forget_checkpoints(folder)
    outcome.notes.extend(skipped)
    return Trained(labels[1:], len(learnt), outcome, folder)


def fingerprint(clips: Sequence[Checked]) -> str:
    digest = hashlib.sha256()
    for each in clips:
        digest.update(repr((each.key, each.clip.label, each.clip.group)).encode())
    return digest.hexdigest()


def _respelt(clip: Clip, spell: Spellings) -> Clip:
    label = spell(clip.label)
    return clip if label == clip.label else replace(clip, label=label)


def _labels(clips: Sequence[Clip], sketches: dict[str, list[Floats]], base: ModelFile | None) -> list[str]:
    """`none` first."""
    classes = {clip.label for clip in clips} | set(sketches)
    gestures = sorted(classes - {NONE})
    if not gestures:
        raise HandflowError(
            "there is no gesture to learn: " + ("every clip is none" if classes else "no clip can be read")
        )
    if len(classes) == 1 and not base:
        raise HandflowError(
            f"there is only one class, {gestures[0]}; add another gesture or a none folder, or use --from commands"
        )
    if len({*gestures, *(base.labels[1:] if base else ())}) > MOST_GESTURES:
        raise HandflowError(f"there are more gestures than the limit of {MOST_GESTURES}")
    return [NONE, *gestures]


def _checked(
    clips: list[Clip], distributed: DistributedContext, progress: Progress
) -> tuple[dict[Clip, Checked], list[str]]:
    shares = distributed.gather(check(distributed.share(clips), progress))
    readable = {each.clip: each for share, _ in shares for each in share}
    return readable, list(dict.fromkeys(fault for _, faults in shares for fault in faults))
