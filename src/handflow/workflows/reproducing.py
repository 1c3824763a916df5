"""Running a paper's protocol: trained runs that are kept, and a page of results."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from handflow.datasets.clips import Clip
from handflow.datasets.splits import check_groups
from handflow.datasets.survey import Checked, check
from handflow.errors import HandflowError, MissingWeightsError
from handflow.evaluation.metrics import Scorecard
from handflow.evaluation.results_page import ResultsPage
from handflow.files import check_writable
from handflow.papers.recipes import recipe_for
from handflow.papers.study import Model, Run
from handflow.runtime.model_file import SUFFIX
from handflow.terms import Progress, RecipeName
from handflow.training.config import TrainConfig
from handflow.workflows.cross_validation import trained_once
from handflow.workflows.evaluating import Judge
from handflow.workflows.runs import run_key
from handflow.workflows.training import MOST_FAULTS_NAMED, fingerprint, paper_recipe


class KeptStudy:
    """Each model is named after its clips and recipe, so a study that is run again trains only what is missing."""

    def __init__(self, out: Path, config: TrainConfig, grouped: bool, progress: Progress) -> None:
        self.page = ResultsPage(out, str(config.architecture), _recipe_label(config))
        self._request, self._progress, self.grouped = config, progress, grouped
        self.recipe, self.changes, self.seed, self.view = config.recipe, config.settings, config.seed, config.view
        self._checked: dict[Clip, Checked] = {}
        paper_recipe(config)
        check_writable(self.page.path)
        if config.settings:
            self.page.say(
                "Changed settings: " + ", ".join(f"{name}={value}" for name, value in config.settings.items())
            )

    def take(self, clips: Sequence[Clip]) -> list[Clip]:
        clips = [replace(clip, split=None) for clip in clips]
        if self.grouped and not self._checked:  # A second dataset is only tested on.
            check_groups(clips)
        readable, faults = check(clips, self._progress)
        if faults:
            raise HandflowError(*faults[:MOST_FAULTS_NAMED], f"{len(faults)} unreadable; a reproduction needs them all")
        self._checked |= {each.clip: each for each in readable}
        return clips

    def forecast(self, models: Sequence[Model], train: Sequence[Clip], val: Sequence[Clip], folds: int = 1) -> None:
        from handflow.papers.forecast import preparing_seconds, training_seconds

        parts = [
            part for architecture, changes in models for part in recipe_for(architecture, self.recipe, changes).parts
        ]
        distinct_inputs = {repr(part.network.inputs): part.network for part in parts}.values()
        seconds = sum(preparing_seconds(each, train[0], len(self._checked)) for each in distinct_inputs)
        for part in parts:
            with suppress(MissingWeightsError):
                seconds += folds * training_seconds(part, len(train), len(val))
        quicker = "; --recipe fast is a much quicker variant" * (self.recipe is RecipeName.PAPER)
        remark = f"{folds * len(models)} models take very roughly {_duration(seconds)} to train from the start{quicker}"
        self._progress("Estimate", 1, 1, remark)

    def train(self, name: str, model: Model, train: Sequence[Clip], val: Sequence[Clip]) -> Run:
        architecture, changes = model
        config = replace(self._request, architecture=architecture, settings=changes)
        clips = (fingerprint([self._checked[clip] for clip in each]) for each in (train, val))
        key = run_key(paper_recipe(config), config.view, config.seed, *clips)
        self._progress(f"Model: {name}", 0, 1, "started")
        run = trained_once(
            train,
            val,
            config,
            self.page.path.parent / "models" / f"{architecture}-{key[:12]}{SUFFIX}",
            self._progress,
        )
        self._progress(f"Model: {name}", 1, 1, "")
        return run

    def test(self, run: Run, clips: Sequence[Clip]) -> Scorecard:
        scorecard, faults = Judge.of(run.model, self.view).classify_all(clips, self._progress)
        if faults:
            raise HandflowError(*faults[:MOST_FAULTS_NAMED])
        return scorecard


def _recipe_label(config: TrainConfig) -> str:
    if config.recipe is RecipeName.FAST:
        return "the fast variant, not the paper's recipe"
    return "the paper's recipe" + ", with changed settings" * bool(config.settings)


def _duration(seconds: float) -> str:
    unit, name = (86400, "days") if seconds > 2 * 86400 else (3600, "hours") if seconds > 2 * 3600 else (60, "minutes")
    return f"{max(2, round(seconds / unit))} {name}"
