"""Scoring a model on a labelled dataset."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from handflow.datasets.cache import content_digest
from handflow.datasets.clips import IGNORE, Clip
from handflow.datasets.layouts import Dataset
from handflow.errors import HandflowError
from handflow.evaluation.events import Watched, score_events
from handflow.evaluation.metrics import Answer, Scorecard
from handflow.evaluation.report import Evaluation
from handflow.parallel import each_in_turn, in_processes
from handflow.runtime.model import Model, load
from handflow.runtime.model_file import read_model_file
from handflow.terms import Progress, Spellings, Split, View
from handflow.video.sources import read_frames


@dataclass(frozen=True)
class Judge:
    """A model that worker processes can load, once each."""

    path: Path
    digest: str  # Workers outlive a job, and the file may have been trained again since.
    view: View

    @classmethod
    def of(cls, path: Path, view: View) -> Judge:
        return cls(path.absolute(), content_digest(path), view)

    def classify_all(self, clips: Sequence[Clip], progress: Progress) -> tuple[Scorecard, list[str]]:
        """With the faults of clips that could not be read."""
        scorecard, faults = Scorecard(), []
        for clip, outcome in zip(clips, each_in_turn("Classifying", self._classify, clips, progress), strict=True):
            if isinstance(outcome, str):
                faults.append(outcome)
            else:
                scorecard.answers.append(Answer(clip, outcome))
        return scorecard, list(dict.fromkeys(faults))

    def watch_all(self, videos: Sequence[Sequence[Clip]], progress: Progress) -> tuple[list[Watched], list[str]]:
        """Each video is given as its spans."""
        outcomes = []
        for outcome in in_processes(self._watch, videos):
            outcomes.append(outcome)
            progress("Watching", len(outcomes), len(videos), "")
        return [each for each in outcomes if isinstance(each, Watched)], [e for e in outcomes if isinstance(e, str)]

    def _classify(self, clip: Clip) -> dict[str, float] | str:
        model = _loaded(self.path, self.digest)  # A fault of the model ends the job, and is not the clip's.
        try:
            if clip.is_photo:
                return model.classify_photo(next(clip.frames()).image).scores
            return model.classify_frames(clip.frames(), self.view).scores
        except HandflowError as error:
            return str(error)

    def _watch(self, spans: Sequence[Clip]) -> Watched | str:
        stream, events = _loaded(self.path, self.digest).stream(self.view), []
        try:
            for frame in read_frames(spans[0].path, spans[0].fps):
                events += stream.take(frame)
        except HandflowError as error:
            return str(error)
        return Watched(spans, events + stream.finish(), frame.seconds)


@lru_cache(maxsize=1)
def _loaded(path: Path, digest: str) -> Model:
    return load(path)


def evaluate(
    model: str, dataset: Dataset, view: View, split: Split | None, events: bool | None, progress: Progress
) -> Evaluation:
    """Without a `split`, a dataset that has them is scored on test, or else val. Spans of videos bring `events`."""
    file = read_model_file(model)
    if not dataset.clips:
        raise HandflowError(f"{dataset.path}: holds sketches, and no clips to score")
    present = {clip.split for clip in dataset.clips}
    if split and split not in present:
        raise HandflowError(f"{dataset.path}: has no {split} split")
    split = split or next((each for each in (Split.TEST, Split.VAL) if each in present), None)
    spell = Spellings((IGNORE, *file.labels))
    every = [replace(clip, label=spell(clip.label)) for clip in dataset.clips]
    clips = [clip for clip in every if split in (None, clip.split)]
    if unknown := sorted({clip.label for clip in clips} - set(file.labels)):
        gestures = ", ".join(file.labels[1:])
        raise HandflowError(f"{dataset.path}: the model has no label {', '.join(unknown)}; it knows {gestures}")
    judge = Judge.of(file.path, view)
    scorecard, faults = judge.classify_all(clips, progress)
    if not scorecard.answers:
        raise HandflowError(*faults[:5], f"{dataset.path}: none of its clips could be read")
    subject = f"{model} on {dataset.path}" + (f", {split} split" if split else "")
    if not (any(clip.is_span for clip in clips) if events is None else events):
        return Evaluation(subject, scorecard, faults)
    spans = defaultdict(list)
    for clip in (*every, *dataset.ignored):
        spans[clip.path].append(clip)
    watched, more = judge.watch_all([spans[path] for path in dict.fromkeys(clip.path for clip in clips)], progress)
    return Evaluation(
        subject,
        scorecard,
        list(dict.fromkeys(faults + more)),
        score_events(watched, [label for each in file.models for label in each.manifest.repeating]),
    )
