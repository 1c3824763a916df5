"""From a dataset or sketches to a model file. torch is imported only once the input is known to be good."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from handflow.arrays import Floats, Image
from handflow.datasets.cache import content_digest
from handflow.datasets.clips import Clip
from handflow.datasets.layouts import Dataset, read_dataset
from handflow.datasets.splits import for_learning
from handflow.datasets.survey import Checked, check
from handflow.errors import HandflowError
from handflow.extras import need
from handflow.files import check_writable
from handflow.papers.recipes import recipe_for
from handflow.papers.settings import Recipe
from handflow.runtime.model import built_in_detector, read_usable
from handflow.runtime.model_file import MOTION, SUFFIX, ModelFile
from handflow.simulate.given_paths import read_paths
from handflow.teaching.examples import held_picture
from handflow.teaching.poses import teach_poses
from handflow.terms import MOST_GESTURES, NONE, Architecture, Progress, RecipeName, Spellings, View
from handflow.training.job import Job, Outcome
from handflow.training.team import Team
from handflow.workflows.runs import run_folder

MOST_FAULTS_NAMED = 20


@dataclass(frozen=True)
class Request:
    """How to train."""

    architecture: Architecture = Architecture.STREAM
    view: View = View.FACING
    seed: int = 0
    base: str | None = None  # A model whose gestures are kept.
    paths: Sequence[Path] = ()
    appearance: bool | None = None
    backbone: str | None = None
    steps: int | None = None
    skip_unreadable: bool = False
    recipe: RecipeName = RecipeName.FAST
    settings: Mapping[str, str] = field(default_factory=dict)  # Changes to the recipe.
    class_sketches: Sequence[Path] = ()  # Each is labelled by its folder.

    def paper_recipe(self) -> Recipe | None:
        """None for `stream`. Options that the architecture has no use for are refused."""
        if self.architecture is Architecture.STREAM:
            unused = {"--recipe paper": self.recipe is RecipeName.PAPER, "--set": self.settings}
        else:
            unused = {
                "--from": self.base,
                "--paths": self.paths,
                "--steps": self.steps,
                "--appearance": self.appearance is not None,
            }
        if given := [option for option, value in unused.items() if value]:
            raise HandflowError(f"{', '.join(given)} cannot be used with --arch {self.architecture}")
        if self.architecture is Architecture.STREAM:
            return None
        return recipe_for(
            self.architecture, self.recipe, {**self.settings, **({"backbone": self.backbone} if self.backbone else {})}
        )


@dataclass(frozen=True)
class Trained:
    labels: list[str]  # The gestures that were taught.
    clips: int
    outcome: Outcome
    logs: Path | None


def train(
    data: Path | Dataset | None, out: Path, request: Request, progress: Progress, folder_fps: float | None = None
) -> Trained:
    if not data and not request.paths:
        raise HandflowError("give a dataset to learn from, or sketches with --paths")
    if out.suffix != SUFFIX:
        raise HandflowError(f"{out}: the name of a model file must end in {SUFFIX}")
    check_writable(out)
    recipe = request.paper_recipe()
    dataset = read_dataset(data, folder_fps) if isinstance(data, Path) else data
    seen, unseen = (
        for_learning(dataset.clips, request.seed, bool(recipe and recipe.needs_validation)) if dataset else ([], [])
    )
    if dataset and dataset.clips and not seen:
        raise HandflowError(f"{dataset.path}: has no clips to train on, only a val or test split")
    trained = train_on(seen, unseen, out, with_sketches(request, dataset) if dataset else request, progress)
    Team().part()
    trained.outcome.notes.extend(
        f"{folder} holds no clips, and was left out." for folder in (dataset.empty if dataset else ())
    )
    return trained


def with_sketches(request: Request, dataset: Dataset) -> Request:
    return replace(request, class_sketches=dataset.sketches) if request.architecture is Architecture.STREAM else request


def train_on(seen: Sequence[Clip], unseen: Sequence[Clip], out: Path, request: Request, progress: Progress) -> Trained:
    """Goes on from where an earlier run with the same clips, request and `out` was stopped."""
    base, recipe = _base(request), request.paper_recipe()
    spell = Spellings((NONE, *(base.manifest.labels if base else ())))
    seen, unseen = ([_respelt(clip, spell) for clip in clips] for clips in (seen, unseen))
    sketches: dict[str, list[Floats]] = {}
    files = dict.fromkeys(request.paths) | {path: path.parent.name for path in request.class_sketches}
    for sketch in (sketch for path, label in files.items() for sketch in read_paths(path, label)):
        sketches.setdefault(spell(sketch.label), []).append(sketch.points)
    _labels(seen, sketches, base)
    team = Team()
    checked, faults = _checked([*seen, *unseen], team, progress)
    if faults and not request.skip_unreadable:
        advice = f"{len(faults)} unreadable; remove them, or add --skip-unreadable"
        raise HandflowError(*faults[:MOST_FAULTS_NAMED], advice)
    learnt = [checked[clip] for clip in seen if clip in checked]
    labels = _labels([each.clip for each in learnt], sketches, base)
    skipped = [f"Skipped {fault}" for fault in faults[:MOST_FAULTS_NAMED]]
    if pictures := _held_hands([each.clip for each in learnt], request, base, bool(sketches)):
        notes = teach_poses(pictures, labels, base, out, request.seed, progress) if team.leads else []
        return Trained(labels[1:], len(learnt), Outcome(0, [], notes + skipped), None)
    need("train")
    held = [checked[clip] for clip in unseen if clip in checked and clip.label in labels]
    inputs = [content_digest(path) for path in (*files, *([base.path] if base else []))]
    with run_folder(out.resolve(), request, inputs, fingerprint(learnt), fingerprint(held)) as folder:
        job = Job(labels, learnt, held, request.view, request.seed, folder, progress, team)
        if recipe:
            from handflow.papers.train import train_paper

            outcome = train_paper(job, request.architecture, recipe, out)
        else:
            from handflow.training.teaching.teach import Wishes, teach

            outcome = teach(job, Wishes(sketches, base, request.appearance, request.backbone, request.steps), out)
        team.gather(None)  # Nobody leaves before the model is written.
        if team.leads:
            from handflow.training.loop import forget_checkpoints

            forget_checkpoints(folder)
    outcome.notes.extend(skipped)
    return Trained(labels[1:], len(learnt), outcome, folder)


def fingerprint(clips: Sequence[Checked]) -> str:
    digest = hashlib.sha256()
    for each in clips:
        digest.update(repr((each.key, each.clip.label, each.clip.group)).encode())
    return digest.hexdigest()


def _held_hands(clips: Sequence[Clip], request: Request, base: ModelFile | None, sketched: bool) -> dict[Clip, Image]:
    """A picture for each example, if the gestures are poses. If any gesture's clip shows a movement, there are none."""
    pictures: dict[Clip, Image] = {}
    adds_to_poses = base and "classifier" in base.graphs
    if request.architecture is Architecture.STREAM and not sketched and (adds_to_poses or not base):
        for clip in sorted(clips, key=lambda clip: clip.label == NONE):
            if (picture := held_picture(clip, built_in_detector())) is not None:
                pictures[clip] = picture
            elif clip.label != NONE:
                pictures.clear()
                break
    if not pictures and (adds_to_poses or any(clip.is_photo for clip in clips)):
        raise HandflowError(
            "poses and movements cannot be in one model; teach each kind by itself, and give watch --model twice"
        )
    return pictures


def _base(request: Request) -> ModelFile | None:
    if request.base is None:
        return None
    base = read_usable(MOTION if request.base == "commands" else request.base)
    if base.manifest.architecture is not Architecture.STREAM and "classifier" not in base.graphs:
        raise HandflowError(f"{base.path}: is a {base.manifest.architecture} model, and --from needs a stream model")
    return base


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
    if len({*gestures, *(base.manifest.labels[1:] if base else ())}) > MOST_GESTURES:
        raise HandflowError(f"there are more gestures than the limit of {MOST_GESTURES}")
    return [NONE, *gestures]


def _checked(clips: list[Clip], team: Team, progress: Progress) -> tuple[dict[Clip, Checked], list[str]]:
    shares = team.gather(check(team.share(clips), progress))
    readable = {each.clip: each for share, _ in shares for each in share}
    return readable, list(dict.fromkeys(fault for _, faults in shares for fault in faults))
