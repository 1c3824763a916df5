"""Users' clips, made ready: each is traced, its stroke is found, and variations of it are made."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial

import numpy as np

from handflow.arrays import Floats
from handflow.datasets.survey import Checked
from handflow.networks.finder import StrokeFinder
from handflow.simulate.chance import Chance
from handflow.simulate.corpus import SPAN
from handflow.terms import NONE
from handflow.training.job import Job
from handflow.training.teaching.rows import Piece, Source, piece_of
from handflow.training.teaching.strokes import find_stroke
from handflow.training.teaching.traces import Example

VARIED_SECONDS = 900  # Of variations, in all.
MOST_VARIATIONS = 24
SAMPLE_OF_A_CLASS, SAMPLE_IN_ALL = 12, 600
_NO_STRETCHES = np.empty((0, 2))


@dataclass(frozen=True, eq=False, slots=True)
class Found:
    """An example whose stroke is known."""

    example: Example
    label: int  # `none` is 0.
    again: Floats
    path: Floats | None


def sample_of(clips: Sequence[Checked], seed: int) -> list[Checked]:
    """Enough gesture clips to judge a dataset by, however large it is. Every process picks the same."""
    counts, sample = Counter[str](), []
    most = max(2, min(SAMPLE_OF_A_CLASS, SAMPLE_IN_ALL // max(1, len({each.clip.label for each in clips}))))
    for index in Chance(seed).permutation(len(clips)).tolist():
        label = clips[index].clip.label
        counts[label] += 1
        if label != NONE and counts[label] <= most:
            sample.append(clips[index])
    return sample


def variations_for(clips: Sequence[Checked], seconds: float = VARIED_SECONDS) -> int:
    return min(MOST_VARIATIONS, int(seconds / (sum(min(each.seconds, 8) for each in clips) + 1e-9)))


def find_all(
    job: Job, clips: Sequence[Checked], finder: StrokeFinder, variations: int, paths: bool = False
) -> list[Found]:
    examples, found = [Example(each, job.view) for each in clips], []
    indices = {label: index for index, label in enumerate(job.labels)}
    for example, trace in zip(examples, job.each("Reading clips", Example.original, examples), strict=True):
        example, label = replace(example, variations=variations), indices[example.checked.clip.label]
        if not label:
            found.append(Found(example, 0, _NO_STRETCHES, None))
            continue
        if not np.ptp(trace.features[:, :2], axis=0).any():
            job.notes.append(f"Nothing moves in {example.checked.clip}, so it was left out.")
            continue
        stroke = find_stroke(finder, trace.features, trace.seconds)
        example = replace(example, stroke=(stroke.start, stroke.end))
        found.append(
            Found(example, label, stroke.again if len(stroke.again) else _NO_STRETCHES, stroke.path if paths else None)
        )
    return found


def sources_of(found: Sequence[Found], share: float) -> list[Source]:
    """Classes are drawn equally often. `none` clips are drawn by length, and a quarter as often as the rest."""
    classes: dict[int, list[Found]] = {}
    for each in found:
        classes.setdefault(each.label, []).append(each)
    nones, gestures = classes.pop(0, []), list(classes.values())
    lengths = np.cumsum([each.example.checked.seconds for each in nones])

    def gesture(chance: Chance) -> Piece:
        return chance.pick(_pieces(chance.pick(chance.pick(gestures))))

    def none(chance: Chance) -> Piece:
        pieces = _pieces(nones[np.searchsorted(lengths, chance.uniform(0, lengths[-1]))])
        return pieces[0] if chance.odds(0.5) else chance.pick(pieces)  # Variations hold only a long clip's beginning.

    return [(share * bool(gestures), gesture), (max(0.15, share / 4) * bool(nones), none)]


@lru_cache(maxsize=1000)  # The rest are read from the cache on disk.
def _pieces(found: Found) -> list[Piece]:
    example, pieces, name = found.example, [], str(found.label)
    for number, trace in enumerate(example.traces()):
        retimed = partial(example.retimed, number=number) if number else np.asarray
        if found.label:
            start, end = retimed(np.array(example.stroke))
            trace = replace(trace, spans=np.array([(name, start, min(end, trace.seconds[-2]), end)], SPAN))
        pieces.append(piece_of(trace, hushed=not found.label, again=retimed(found.again)))
    return pieces
