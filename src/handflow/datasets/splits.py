"""Dividing clips so that no person, scene or video is on both sides. Needs scikit-learn."""

import warnings
from collections import Counter
from collections.abc import Sequence

from handflow.datasets.clips import Clip
from handflow.errors import HandflowError
from handflow.terms import Split

FEWEST_TO_SPARE = 40  # Clips in the smallest class, below which every clip is needed for learning.


def folds(clips: Sequence[Clip], count: int, seed: int, grouped: bool = True) -> list[list[Clip]]:
    """Each fold has about its share of every class. Without groups, the spans of one video still stay together."""
    from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

    labels = [clip.label for clip in clips]
    groups = _groups(clips) if grouped else list(map(str, range(len(clips))))
    if count > len(set(groups)):
        raise HandflowError(f"{count} folds need as many groups or videos, and there are {len(set(groups))}")
    if count > (most := max(Counter(labels).values())):
        raise HandflowError(f"{count} folds need as many clips of a class, and the largest has {most}")
    splitter = StratifiedKFold if len(set(groups)) == len(clips) else StratifiedGroupKFold
    with warnings.catch_warnings(action="ignore"):  # That a rare class misses some folds.
        parts = splitter(count, shuffle=True, random_state=seed).split(labels, labels, groups)
        return [[clips[index] for index in held] for _, held in parts if len(held)]


def has_groups(clips: Sequence[Clip]) -> bool:
    return len(set(_groups(clips))) < len(clips) or any(clip.group for clip in clips)


def check_groups(clips: Sequence[Clip]) -> None:
    if not has_groups(clips):
        raise HandflowError("--grouped needs to know each clip's person or scene; list them in a CSV's group column")


def _groups(clips: Sequence[Clip]) -> list[str]:
    """People often fill in the group on only the first of a video's rows."""
    of_video = {clip.path: clip.group for clip in clips if clip.group}
    return [clip.group or of_video.get(clip.path, str(clip.path)) for clip in clips]


def without(clips: Sequence[Clip], others: Sequence[Clip]) -> list[Clip]:
    left_out = set(others)
    return [clip for clip in clips if clip not in left_out]


def for_learning(
    clips: Sequence[Clip], seed: int, insist: bool = False, grouped: bool = True
) -> tuple[list[Clip], list[Clip]]:
    """Clips to train on and clips to validate on. A test split is in neither.

    Without a val split, a tenth is set aside if it can be spared, or a fifth if the caller has to `insist`.
    """
    train = [clip for clip in clips if clip.split in (None, Split.TRAIN)]
    val = [clip for clip in clips if clip.split is Split.VAL]
    counts, groups = Counter(clip.label for clip in train), set(_groups(train)) if grouped else train
    fewest = min(counts.values(), default=0)
    count = 10 if fewest >= FEWEST_TO_SPARE and len(groups) >= 10 else min(5, fewest, len(groups)) * insist
    for spared in folds(train, count, seed, grouped) if count > 1 and not val else ():
        kept = without(train, spared)
        if {clip.label for clip in kept} == set(counts):
            return kept, spared
    return train, val
