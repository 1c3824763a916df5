"""The head that embeds strokes, and that fine-tuning starts from. It has learnt to tell hundreds of figures apart."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from handflow.arrays import Floats
from handflow.motion.paths import distances
from handflow.networks.stream import GestureHead
from handflow.parallel import in_processes
from handflow.simulate.corpus import SPAN, SceneSequence
from handflow.simulate.gestures import THRUSTS
from handflow.training.heads.task import HeadConfig
from handflow.training.heads.trainer import HeadTrainer

FIGURES = 200
CLASSES = FIGURES + len(THRUSTS)  # A push or a pull has no path, so each is a class of its own.
CANDIDATES = 1500


def pretrain_head(
    trainer: HeadTrainer,
    first: GestureHead,
    rendered: Sequence[SceneSequence],
    traced: Sequence[SceneSequence],
    steps: int,
) -> GestureHead:
    """Every gesture in the takes is relabelled as the figure that its true path is nearest to."""
    figures = _typical([path for take in traced[:CANDIDATES] for path in _paths(take)])
    pathless = {gesture.label: number for number, gesture in enumerate(THRUSTS, FIGURES + 1)}

    def relabelled(takes: Sequence[SceneSequence]) -> list[SceneSequence]:
        takes = [take for take in takes if len(take.spans)]
        nearest = iter(1 + _all_distances([path for take in takes for path in _paths(take)], figures).argmin(axis=1))
        relabel = (
            np.array([(pathless.get(label, next(nearest)), *times) for label, *times in take.spans.tolist()], SPAN)
            for take in takes
        )
        return [replace(take, spans=spans) for take, spans in zip(takes, relabel, strict=True)]

    head = GestureHead(CLASSES)
    trainer.train("pretrained", head, first, (relabelled(rendered), relabelled(traced)), steps, HeadConfig())
    return head


def _paths(take: SceneSequence) -> list[Floats]:
    times = (np.linspace(start, end, 40) for _, start, end, _ in take.spans.tolist())
    return [np.stack([np.interp(each, take.seconds, axis) for axis in take.hand[:, :2].T], axis=1) for each in times]


def _all_distances(these: list[Floats], those: list[Floats]) -> Floats:
    parts = (these[first : first + 200] for first in range(0, len(these), 200))
    return np.vstack(list(in_processes(partial(distances, those=those), parts)))


def _typical(paths: list[Floats]) -> list[Floats]:
    """Each next figure is the one that brings the paths nearest to having one like them."""
    apart = _all_distances(paths, paths)
    nearest, chosen = np.full(len(paths), apart.max()), []
    for _ in range(min(FIGURES, len(paths))):
        chosen.append(int(np.minimum(apart, nearest).sum(axis=1).argmin()))
        nearest = np.minimum(nearest, apart[chosen[-1]])
    return [paths[index] for index in chosen]
