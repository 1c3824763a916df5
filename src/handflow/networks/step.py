"""A whole `stream` model: the encoder, a head, and perhaps a probe of appearance."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from handflow.networks.appearance import LinearProbe
from handflow.networks.path import fading_sums
from handflow.networks.stream import STATE, GestureHead, MotionEncoder
from handflow.terms import NONE

EVIDENCE_GAIN = 14.0  # Logits for each unit of a readout's score.
FAMILIARITY_GAIN = 40.0


class Scores(NamedTuple):
    """Probabilities over a model's labels, as sequences x steps x labels."""

    event: Tensor
    summary: Tensor
    timing: Tensor


class Recogniser(nn.Module):
    def __init__(self, gestures: Sequence[str], description_size: int = 0) -> None:
        super().__init__()
        self.gestures = tuple(gestures)
        self.head = GestureHead(len(gestures))
        self.readout = LinearProbe(description_size, len(gestures)) if description_size else None

    @property
    def state_size(self) -> int:
        return STATE + (len(self.gestures) + 1 if self.readout else 0)

    def forward(self, features: Tensor, descriptions: Tensor | None, state: Tensor) -> tuple[Scores, Tensor]:
        """Any number of sequences and steps at once."""
        verdict, head_state = self.head(features, state[:, :STATE])
        event, summary = verdict.event.softmax(2), verdict.summary.softmax(2)
        if not self.readout:
            return Scores(event, summary, verdict.timing), head_state
        scores = self.readout(descriptions)
        # The summary goes by how the hand looked during the gesture, not while it was being lowered.
        weight = 1.02 - event[..., :1]
        held = fading_sums(weight * torch.cat([scores, torch.ones_like(weight)], dim=2), state[:, None, STATE:])
        event = _with_appearance(verdict.event, scores, self.readout, most_help=0)
        summary = _with_appearance(verdict.summary, held[..., :-1] / held[..., -1:], self.readout, most_help=6)
        return Scores(event, summary, verdict.timing), torch.cat([head_state, held[:, -1]], dim=1)


def _with_appearance(logits: Tensor, scores: Tensor, readout: LinearProbe, most_help: float) -> Tensor:
    """Motion and appearance both say which gesture it is, and an unfamiliar sight is no gesture."""
    by_motion, doubt = logits[..., 1:].softmax(2), readout.motion_doubt + 0.002
    by_motion = by_motion * (1 - doubt) + (by_motion * doubt).mean(2, keepdim=True)
    which = (by_motion.log() + EVIDENCE_GAIN * scores).softmax(2)
    # A gesture that is known by its path may be made by anyone, anywhere.
    by_sight = (which * readout.motion_doubt.sign()).sum(2, keepdim=True)
    familiarity = (FAMILIARITY_GAIN * (scores.amax(2, keepdim=True) - readout.familiar)).clamp(max=most_help)
    odds = logits[..., 1:].logsumexp(2, keepdim=True) - logits[..., :1]
    made = (odds + by_sight * (odds.clamp(-4, 3) - odds + familiarity)).sigmoid()
    return torch.cat([1 - made, made * which], dim=2)


class StreamStep(nn.Module):
    """One step, with its state explicit: the graph that a model file holds."""

    def __init__(self, encoder: MotionEncoder, recogniser: Recogniser) -> None:
        super().__init__()
        self.encoder, self.teachings = encoder, nn.ModuleList([recogniser])  # Stored weights have these names.
        self.labels, self.state_size = [NONE, *recogniser.gestures], recogniser.state_size
        self.description_size = len(recogniser.readout.centre) if recogniser.readout else 0

    def forward(
        self, maps: Tensor, context: Tensor, state: Tensor, description: Tensor | None = None
    ) -> tuple[Tensor, ...]:
        encoding = self.encoder(maps[None].float(), context[None])
        descriptions = None if description is None else description[None, None]
        opinion, state = self.teachings[0](encoding.features[None], descriptions, state[None])
        hand = torch.cat([encoding.hand[0], encoding.presence.sigmoid()])
        return *(each[0, 0] for each in opinion), hand, state[0], encoding.features[0]
