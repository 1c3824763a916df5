"""Sequences laid end to end in rows, as they would follow one another before a camera."""

from bisect import bisect
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from handflow.arrays import Floats
from handflow.motion.inputs import FREEZE_STEPS
from handflow.simulate.rng import Rng
from handflow.training.heads.sequences import Encoded
from handflow.training.targets import IGNORED, Targets, targets

STEPS_IN_A_ROW = 176
HELD_OUT = 6  # One in this many rendered scenes is never trained on.


class Piece(NamedTuple):
    """One trace with its targets. In a row, each field gains a first axis."""

    features: Floats
    ends: Floats  # Whether a clip ends at this step.
    wanted: tuple[Floats, ...]


class Batch(NamedTuple):
    features: Tensor
    ends: Tensor
    wanted: Targets


Source = tuple[float, Callable[[Rng], Piece]]  # A weight, and how to draw from it.


def piece_of(sequence: Encoded) -> Piece:
    """A span of a gesture is labelled with its index."""
    time, spans = sequence.seconds, sequence.spans
    labels = {name: int(name) for name in spans["label"].tolist() if name.isdecimal()}
    return Piece(sequence.features, np.arange(len(time)) == len(time) - 1, targets(time, spans, labels))


def source_of(weight: float, traces: Sequence[Encoded], held_out: bool) -> Source:
    pieces = [piece_of(trace) for index, trace in enumerate(traces) if (index % HELD_OUT == 0) == held_out]
    return weight, lambda rng: rng.pick(pieces)


def batch_of(
    sources: Sequence[Sequence[Source]], counts: Sequence[int], seed: Sequence[int], number: int
) -> list[Batch]:
    """Rows of encoded sequences and, if there is a second set of sources, of bare tracks."""
    rng = Rng(*seed, number)
    return [_rows(each, count, rng) for each, count in zip(sources, counts, strict=True)]


def _rows(sources: Sequence[Source], count: int, rng: Rng) -> Batch:
    made = [_row(sources, rng) for _ in range(count)]
    features, ends, *wanted = (torch.from_numpy(np.stack(column)) for column in zip(*made, strict=True))
    return Batch(features.float(), ends, Targets(*wanted))


def _row(sources: Sequence[Source], rng: Rng) -> list[Floats]:
    parts: list[list[Floats]] = []
    steps, gestured = 0, False
    limits = list(accumulate(weight for weight, _ in sources))
    while steps < STEPS_IN_A_ROW:
        piece = sources[bisect(limits, rng.random() * limits[-1])][1](rng)
        event, tolerated, summary, timing, during = piece.wanted
        if gestured and not during.any():  # Nothing has happened to take the last gesture's place.
            summary = np.full_like(summary, IGNORED)
        gestured |= bool(event.any())
        kept = _kept(event, rng)
        parts.append([each[kept] for each in (*piece[:2], event, tolerated, summary, timing, during)])
        steps += kept.stop - kept.start
    return [np.concatenate(column)[:STEPS_IN_A_ROW] for column in zip(*parts, strict=True)]


def _kept(event: Floats, rng: Rng) -> slice:
    """Of a trace that is too long for a row: its gesture, or any stretch if it has none."""
    if len(event) <= STEPS_IN_A_ROW:
        return slice(0, len(event))
    end = int(np.flatnonzero(event)[-1]) + FREEZE_STEPS if event.any() else int(rng.integers(len(event) + 1))
    end = min(max(end, STEPS_IN_A_ROW), len(event))
    return slice(end - STEPS_IN_A_ROW, end)
