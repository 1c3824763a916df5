"""Traces laid end to end in rows, as they would follow one another before a camera."""

from bisect import bisect
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from handflow.arrays import Floats
from handflow.motion.inputs import FREEZE_STEPS
from handflow.simulate.chance import Chance
from handflow.training.targets import DUE_SECONDS, IGNORED, Targets, targets
from handflow.training.teaching.syllabus import EARLIER
from handflow.training.teaching.traces import Trace

STEPS_IN_A_ROW = 176
DOUBT_SECONDS = 0.15  # After an earlier gesture, in which it may yet turn into a new one.
EARLIER_WEIGHT = 8  # Of the few steps after that.
HELD_OUT = 6  # One in this many rehearsals and everyday scenes is never trained on.


class Piece(NamedTuple):
    """One trace with its targets. In a row, each field gains a first axis."""

    features: Floats
    ends: Floats  # Whether a clip ends at this step.
    claim: Floats  # A weight: above 0 where gestures taught earlier must keep quiet, and below where they must not.
    wanted: tuple[Floats, ...]


class Rows(NamedTuple):
    features: Tensor
    ends: Tensor
    claim: Tensor
    wanted: Targets


Source = tuple[float, Callable[[Chance], Piece]]  # A weight, and how to draw from it.


def piece_of(trace: Trace, hushed: bool = False, again: Floats | None = None) -> Piece:
    """A span of a taught gesture is labelled with its index.

    `hushed` is for a user's own `none` clip. `again` has stretches in which the gesture may fire as well.
    """
    time = trace.seconds
    labels = {name: int(name) for name in trace.spans["label"].tolist() if name.isdecimal()}
    wanted = event, tolerated, *_ = targets(time, trace.spans, labels)
    claim = np.full(len(time), 1 if hushed else -1, np.float32)
    for name, start, recognisable, end in trace.spans.tolist():
        if name == EARLIER:
            claim[(time > start) & (time < end + DUE_SECONDS)] = -EARLIER_WEIGHT
            claim[(time > start) & (time < recognisable + DOUBT_SECONDS)] = 0
        elif name in labels:
            # Its first strokes may be an earlier gesture too, and raising and lowering the hand are the same for both.
            claim[(time > start - 0.3) & (time < end + 1.5)] = 0
            claim[(time > (3 * start + end) / 4) & (time < end + 2 * DUE_SECONDS)] = 1
    for start, end in () if again is None else again:
        tolerated[(time >= start) & (time <= end + 2 * DUE_SECONDS)] = event.max()
    return Piece(trace.features, np.arange(len(time)) == len(time) - 1, claim, wanted)


def source_of(weight: float, traces: Sequence[Trace], held_out: bool) -> Source:
    pieces = [piece_of(trace) for index, trace in enumerate(traces) if (index % HELD_OUT == 0) == held_out]
    return weight, lambda chance: chance.pick(pieces)


def batch_of(
    sources: Sequence[Sequence[Source]], counts: Sequence[int], seed: Sequence[int], number: int
) -> list[Rows]:
    """Rows of encoded traces, and rows of bare ones."""
    chance = Chance(*seed, number)
    return [_rows(each, count, chance) for each, count in zip(sources, counts, strict=True)]


def _rows(sources: Sequence[Source], count: int, chance: Chance) -> Rows:
    made = [_row(sources, chance) for _ in range(count)]
    features, ends, claim, *wanted = (torch.from_numpy(np.stack(column)) for column in zip(*made, strict=True))
    return Rows(features.float(), ends, claim, Targets(*wanted))


def _row(sources: Sequence[Source], chance: Chance) -> list[Floats]:
    parts: list[list[Floats]] = []
    steps, gestured = 0, False
    limits = list(accumulate(weight for weight, _ in sources))
    while steps < STEPS_IN_A_ROW:
        piece = sources[bisect(limits, chance.random() * limits[-1])][1](chance)
        event, tolerated, summary, timing, during = piece.wanted
        if gestured and not during.any():  # Nothing has happened to take the last gesture's place.
            summary = np.full_like(summary, IGNORED)
        gestured |= bool(event.any())
        kept = _kept(event, chance)
        parts.append([each[kept] for each in (*piece[:3], event, tolerated, summary, timing, during)])
        steps += kept.stop - kept.start
    return [np.concatenate(column)[:STEPS_IN_A_ROW] for column in zip(*parts, strict=True)]


def _kept(event: Floats, chance: Chance) -> slice:
    """Of a trace that is too long for a row: its gesture, or any stretch if it has none."""
    if len(event) <= STEPS_IN_A_ROW:
        return slice(0, len(event))
    end = int(np.flatnonzero(event)[-1]) + FREEZE_STEPS if event.any() else int(chance.integers(len(event) + 1))
    end = min(max(end, STEPS_IN_A_ROW), len(event))
    return slice(end - STEPS_IN_A_ROW, end)
