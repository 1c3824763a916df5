"""What a stream network should say at every step, and what it costs to say something else."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from handflow.arrays import Floats
from handflow.motion.inputs import FREEZE_STEPS
from handflow.networks.stream import Logits

# An event is due from when its gesture can be recognised until this long after it ends.
DUE_SECONDS = 0.5
IGNORED = -1


class Targets(NamedTuple):
    """Sequences x steps. Labels are indices, with `none` as 0."""

    event: Tensor  # The label that is due,
    tolerated: Tensor  # and another that is as good, around the edges of a gesture.
    summary: Tensor
    timing: Tensor
    during: Tensor  # Whether a gesture is being made.


def targets(time: Floats, spans: Floats, labels: Mapping[str, int]) -> tuple[Floats, ...]:
    """One sequence of Targets."""
    event, tolerated, summary = np.zeros((3, len(time)), np.int64)
    timing, during = np.zeros((len(time), 2), np.float32), np.zeros(len(time), bool)
    for name, start, recognisable, end in spans.tolist():
        label = labels.get(name, 0)
        # A new gesture ends what was due for the one before.
        event[time > start] = tolerated[time > start] = 0
        due = (time >= recognisable) & (time <= end + DUE_SECONDS)
        event[due] = label
        tolerated[(time > start + 0.7 * (recognisable - start)) & (time <= end + DUE_SECONDS + 0.2)] = label
        summary[time > start] = IGNORED
        summary[time >= recognisable] = label
        timing[due] = np.stack([time[due] - start, np.maximum(time[due] - end, 0)], axis=1)
        during |= (time > start) & (time <= end + 0.03)
    # Until a gesture has been made, only the end of a clip says that none is coming.
    summary[:-FREEZE_STEPS][summary[:-FREEZE_STEPS] == 0] = IGNORED
    return event, tolerated, summary, timing, during


def step_losses(verdict: Logits, wanted: Targets) -> tuple[Tensor, Tensor, Tensor]:
    """Of the event, the summary and the timing, each as sequences x steps."""
    scores = verdict.event.log_softmax(dim=2)
    due, tolerated = (scores.gather(2, labels[..., None])[..., 0] for labels in (wanted.event, wanted.tolerated))
    event = -torch.where(wanted.event == wanted.tolerated, due, torch.logaddexp(due, tolerated))
    summary = functional.cross_entropy(
        verdict.summary.flatten(0, 1), wanted.summary.flatten(), ignore_index=IGNORED, reduction="none"
    )
    timing = functional.smooth_l1_loss(verdict.timing, wanted.timing, reduction="none", beta=0.2).sum(dim=2)
    return event, summary.view_as(event), timing * (wanted.event > 0)
