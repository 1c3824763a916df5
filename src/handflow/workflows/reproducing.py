"""Running a paper's protocol: trained runs that are kept, and a page of results."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from handflow.datasets.clips import Clip
from handflow.datasets.survey import Checked, check
from handflow.errors import HandflowError
from handflow.evaluation.metrics import Scorecard
from handflow.evaluation.results_page import ResultsPage
from handflow.files import check_writable
from handflow.papers.study import Model, Run
from handflow.runtime.model_file import SUFFIX
from handflow.terms import Progress
from handflow.workflows.cross_validation import trained_once
from handflow.workflows.evaluating import Judge
from handflow.workflows.runs import run_key
from handflow.workflows.training import MOST_FAULTS_NAMED, Request, fingerprint


class KeptStudy:
    """Each model is named after its clips and recipe, so a study that is run again trains only what is missing."""

    def __init__(self, out: Path, request: Request, grouped: bool, progress: Progress) -> None:
        self.page = ResultsPage(out, f"{request.architecture}, with the {request.recipe} recipe")
        self._request, self._progress, self.grouped = request, progress, grouped
        self.recipe, self.changes, self.seed, self.view = request.recipe, request.settings, request.seed, request.view
        self._checked: dict[Clip, Checked] = {}
        request.paper_recipe()
        check_writable(self.page.path)
        if request.settings:
            self.page.say(
                "Changed settings: " + ", ".join(f"{name}={value}" for name, value in request.settings.items())
            )

    def take(self, clips: Sequence[Clip]) -> list[Clip]:
        clips = [replace(clip, split=None) for clip in clips]
        readable, faults = check(clips, self._progress)
        if faults:
            raise HandflowError(*faults[:MOST_FAULTS_NAMED], f"{len(faults)} unreadable; a reproduction needs them all")
        self._checked |= {each.clip: each for each in readable}
        return clips

    def train(self, name: str, model: Model, train: Sequence[Clip], val: Sequence[Clip]) -> Run:
        architecture, changes = model
        request = replace(self._request, architecture=architecture, settings=changes)
        clips = (fingerprint([self._checked[clip] for clip in each]) for each in (train, val))
        key = run_key(request.paper_recipe(), request.view, request.seed, *clips)
        self._progress(f"Model: {name}", 0, 1, "started")
        run = trained_once(
            train,
            val,
            request,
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
