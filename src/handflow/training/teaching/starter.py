"""The head that teaching starts from. It has learnt to tell hundreds of figures apart, so it favours none of them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from handflow.arrays import Floats
from handflow.motion.paths import distances
from handflow.networks.stream import GestureHead, MotionEncoder
from handflow.simulate.corpus import SPAN, Take
from handflow.terms import Progress
from handflow.training.loop import fit, has_fast_bfloat16
from handflow.training.teaching.lesson import Manner, TeachingLesson
from handflow.training.teaching.rows import batch_of, source_of
from handflow.training.teaching.traces import Trace, bare_trace

FIGURES = 200
CANDIDATES = 1500
ROWS = (24, 8)


@torch.no_grad()
def encoded(encoder: MotionEncoder, take: Take) -> Trace:
    if not take.maps.size:
        return bare_trace(take)
    with torch.autocast("cpu", enabled=has_fast_bfloat16()):
        features = encoder(torch.tensor(take.maps).float(), torch.tensor(take.context)).features
    return Trace(features.half().numpy(), take.seconds, take.spans)


def train_starter(
    encoder: MotionEncoder,
    first: GestureHead,
    rendered: Sequence[Take],
    traced: Sequence[Take],
    everyday: Sequence[Trace],
    steps: int,
    folder: Path,
    progress: Progress,
) -> GestureHead:
    """Every gesture in the takes is relabelled as the figure that its true path is nearest to."""
    figures = _typical([path for take in traced[:CANDIDATES] for path in _paths(take)])

    def relabelled(takes: Iterable[Take]) -> list[Trace]:
        takes = [take for take in takes if len(take.spans)]
        nearest = iter(1 + _all_distances([path for take in takes for path in _paths(take)], figures).argmin(axis=1))
        relabel = (np.array([(next(nearest), *times) for _, *times in take.spans.tolist()], SPAN) for take in takes)
        return [replace(encoded(encoder, take), spans=spans) for take, spans in zip(takes, relabel, strict=True)]

    gestures, bare, manner = relabelled(rendered), relabelled(traced), Manner()
    seen, unseen = (
        partial(
            batch_of,
            (
                [
                    source_of(1 - manner.everyday_share, gestures, held),
                    source_of(manner.everyday_share, everyday, held),
                ],
                [source_of(1, bare, held)],
            ),
            ROWS,
            (held,),
        )
        for held in (False, True)
    )
    lesson = TeachingLesson(GestureHead(FIGURES), first, steps, manner)
    fit(lesson, seen, steps, 1000, unseen, 20, folder, progress)
    return lesson.head


def _paths(take: Take) -> list[Floats]:
    times = (np.linspace(start, end, 40) for _, start, end, _ in take.spans.tolist())
    return [np.stack([np.interp(each, take.seconds, axis) for axis in take.hand[:, :2].T], axis=1) for each in times]


def _all_distances(these: list[Floats], those: list[Floats]) -> Floats:
    return np.vstack([distances(these[first : first + 200], those) for first in range(0, len(these), 200)])


def _typical(paths: list[Floats]) -> list[Floats]:
    """Each next figure is the one that brings the paths nearest to having one like them."""
    apart = _all_distances(paths, paths)
    nearest, chosen = np.full(len(paths), apart.max()), []
    for _ in range(min(FIGURES, len(paths))):
        chosen.append(int(np.minimum(apart, nearest).sum(axis=1).argmin()))
        nearest = np.minimum(nearest, apart[chosen[-1]])
    return [paths[index] for index in chosen]
