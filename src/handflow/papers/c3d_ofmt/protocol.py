"""The paper's protocol: stratified 10-fold, then a second dataset without training again."""

import re
from collections import defaultdict

import numpy as np

from handflow.arrays import Floats
from handflow.datasets.clips import Clip
from handflow.datasets.layouts import Dataset
from handflow.datasets.splits import folds, for_learning, without
from handflow.errors import HandflowError
from handflow.evaluation.metrics import Answer, Scorecard, percent
from handflow.papers.c3d_ofmt.recipe import PAPER_SHARE, PAPER_SHARES, best_share, fused_accuracies
from handflow.papers.recipes import recipe_for, settings_of_part
from handflow.papers.study import Study
from handflow.terms import NONE, Architecture

PLAIN, TEMPLATE, C3D, FUSED = "2D-CNN without augmentation", "2D-CNN with augmentation", "C3D", "Fused"
PUBLISHED = {
    PLAIN: ("86.24%", "81.20%"),
    TEMPLATE: ("92.60%", "89.70%"),
    C3D: ("97.30%", "96.40%"),
    FUSED: ("99.20%", "99%"),
}
SEARCHED = "Fused, with the pair chosen on validation clips"
_NO_VARIETY = dict.fromkeys(("degrees", "shift", "shear", "zoom", "jitter"), "0")


def reproduce(study: Study, dataset: Dataset, second: Dataset | None, count: int, run: int) -> None:
    clips = study.take(_without_hard_digits(dataset))
    others = study.take(second.clips) if second else []
    if unknown := sorted({clip.label for clip in others} - {clip.label for clip in clips}):
        raise HandflowError(f"the second dataset has labels that the first lacks: {', '.join(unknown)}")
    recipe, changes = recipe_for(Architecture.C3D_OFMT, study.recipe, study.changes), study.changes
    template, c3d = (settings_of_part(recipe, name, changes) for name in (Architecture.OFMT_CNN, Architecture.C3D))
    models = {
        PLAIN: (Architecture.OFMT_CNN, template | _NO_VARIETY),
        TEMPLATE: (Architecture.OFMT_CNN, template),
        C3D: (Architecture.C3D, c3d),
    }
    share = PAPER_SHARE if recipe.share is None else recipe.share
    first_results, second_results = defaultdict[str, Scorecard](Scorecard), defaultdict[str, Scorecard](Scorecard)
    histories, validation, chosen = defaultdict(list), [], []
    parts = folds(clips, count, study.seed, study.grouped)[:run]
    for index, held in enumerate(parts, 1):
        train, val = for_learning(without(clips, held), study.seed, insist=True, grouped=study.grouped)
        if not val:
            raise HandflowError(f"{dataset.path}: has too few clips of some class to validate on")
        if index == 1:
            study.forecast(list(models.values()), train, val, len(parts))
        runs = {name: study.train(f"{name}, fold {index}", model, train, val) for name, model in models.items()}
        scores = _scores(*(study.test(runs[name], val) for name in (C3D, TEMPLATE)))
        validation.append(fused_accuracies(*scores))
        chosen.append(best_share(*scores))
        for results, tested in ((first_results, held), (second_results, others)):
            cards = {name: study.test(each, tested) for name, each in runs.items()}
            for name, weight in ((FUSED, share), (SEARCHED, chosen[-1])):
                cards[name] = _fused(cards[C3D], cards[TEMPLATE], weight)
            for name, card in cards.items():
                results[name].answers += card.answers
        for name, each in runs.items():
            histories[name].append(each.history)

    page = study.page
    kind = "grouped" if study.grouped else "stratified"
    page.say(
        f"{len(clips)} clips from {dataset.path} ({dataset.layout}), in {count} {kind} folds, "
        f"of which {len(parts)} were tested. The paper's figures are for its own 600 Graffiti clips and 90 others."
    )
    rows = []
    for name, card in first_results.items():
        (published, published_second), other = PUBLISHED.get(name, ("-", "-")), second_results[name]
        rows.append((name, card.summary, published, other.summary if other.answers else "-", published_second))
    page.record(first_results, "first")
    page.record(second_results, "second")
    page.table("Accuracy", ("Model", "Here (95% interval)", "Paper", "Second dataset", "Paper's second"), rows)
    page.table(
        "The six pairs of Eq. 5, on validation clips",
        ("C3D", "2D-CNN", "Accuracy", "Folds that chose it"),
        [
            (s, round(1 - s, 1), percent(float(np.mean([v[s] for v in validation]))), chosen.count(s))
            for s in PAPER_SHARES
        ],
    )
    page.curves(histories)
    page.confusions({name: first_results[name] for name in (TEMPLATE, C3D, FUSED)})
    page.templates(list({clip.label: clip for clip in clips if clip.label != NONE}.values()), study.view)


def _without_hard_digits(dataset: Dataset) -> list[Clip]:
    """The paper uses GreenDigits and EasyDigits only."""
    if dataset.layout != "Graffiti digits":
        return dataset.clips
    sets = {clip: f"{clip.path.parent.name} {clip.path.stem.rsplit('_', 2)[0]}" for clip in dataset.clips}
    return [clip for clip, name in sets.items() if not re.search("hard", name, re.IGNORECASE)]


def _scores(c3d: Scorecard, template: Scorecard) -> tuple[Floats, Floats, Floats]:
    ours, theirs = (np.array([list(answer.scores.values()) for answer in card.answers]) for card in (c3d, template))
    return ours, theirs, np.array([list(answer.scores).index(answer.clip.label) for answer in c3d.answers])


def _fused(c3d: Scorecard, template: Scorecard, share: float) -> Scorecard:
    return Scorecard(
        [
            Answer(a.clip, {label: share * score + (1 - share) * b.scores[label] for label, score in a.scores.items()})
            for a, b in zip(c3d.answers, template.answers, strict=True)
        ]
    )
