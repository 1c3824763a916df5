"""What is in a dataset, and what is wrong with it."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from handflow.arrays import Arrays
from handflow.datasets.cache import Cache, content_digest, key_of
from handflow.datasets.clips import Clip
from handflow.datasets.layouts import Dataset
from handflow.errors import HandflowError
from handflow.parallel import each_in_turn
from handflow.terms import Progress


@dataclass(frozen=True, slots=True)
class Checked:
    """A clip that has been read from end to end."""

    clip: Clip
    key: str  # The same for the same frames, whatever the file is called.
    seconds: float


@dataclass(frozen=True)
class Survey:
    layout: str
    clips: int
    classes: dict[str, int]
    groups: dict[str, int]
    splits: dict[str, int]
    seconds: dict[str, float]  # The shortest, median, longest and total.
    unreadable: list[str]
    duplicates: list[list[str]]  # Clips with the same content, and another split or label.
    groups_across_splits: list[str]
    empty_classes: list[str]

    @property
    def faults(self) -> list[str]:
        return [
            *self.unreadable,
            *(f"the same clip is in several splits or classes: {', '.join(same)}" for same in self.duplicates),
            *(f"the group {group} is in several splits" for group in self.groups_across_splits),
            *(f"{folder}: holds no clips" for folder in self.empty_classes),
        ]


def check(clips: Sequence[Clip], progress: Progress) -> tuple[list[Checked], list[str]]:
    """The readable clips, and the faults of the others."""
    readable, faults = [], []
    for clip, outcome in zip(clips, each_in_turn("Checking clips", _check, clips, progress), strict=True):
        if isinstance(outcome, Checked):
            readable.append(Checked(clip, outcome.key, outcome.seconds))  # Not the worker's copy.
        else:
            faults.append(outcome)
    return readable, list(dict.fromkeys(faults))


def _check(clip: Clip) -> Checked | str:
    try:
        key = key_of(content_digest(clip.path), clip.start, clip.end, clip.fps)
        return Checked(clip, key, float(Cache().fetch(key, partial(_measure, clip))["seconds"]))
    except HandflowError as error:
        return str(error)


def _measure(clip: Clip) -> Arrays:
    # A video's pictures are decoded on the way past, but a folder's only when asked for.
    in_folder = clip.path.is_dir()
    times = [frame.seconds for frame in clip.frames() if not in_folder or frame.image.size]
    return {"seconds": np.array(times[-1] - times[0])}


def survey(dataset: Dataset, progress: Progress) -> Survey:
    clips = dataset.clips
    readable, faults = check(clips, progress)
    lengths = [each.seconds for each in readable]
    measures: dict[str, Callable[[list[float]], float]] = {
        "shortest": min,
        "median": statistics.median,
        "longest": max,
        "total": sum,
    }
    copies = _gathered((each.key, each.clip) for each in readable)
    members = _gathered((clip.group, clip) for clip in clips if clip.group)
    return Survey(
        layout=dataset.layout,
        clips=len(clips),
        classes=_counted(clip.label for clip in clips),
        groups=_counted(clip.group for clip in clips),
        splits=_counted(clip.split or "" for clip in clips),
        seconds={name: round(measure(lengths), 2) for name, measure in measures.items() if lengths},
        unreadable=faults,
        duplicates=[list(map(str, same)) for same in copies if len({(clip.split, clip.label) for clip in same}) > 1],
        groups_across_splits=[same[0].group for same in members if len({clip.split for clip in same}) > 1],
        empty_classes=list(map(str, dataset.empty)),
    )


def _counted(names: Iterable[str]) -> dict[str, int]:
    return dict(sorted(Counter(filter(None, names)).items()))


def _gathered(pairs: Iterable[tuple[Hashable, Clip]]) -> Iterable[list[Clip]]:
    gathered = defaultdict(list)
    for key, clip in pairs:
        gathered[key].append(clip)
    return gathered.values()
