"""A whole `stream` model: the encoder, and a head for each time that it was taught."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from handflow.networks.appearance import Readout
from handflow.networks.path import fading_sums
from handflow.networks.stream import STATE, GestureHead, MotionEncoder
from handflow.terms import NONE

EVIDENCE_GAIN = 14.0  # Logits for each unit of a readout's score.
FAMILIARITY_GAIN = 40.0
CLAIM_GAIN = 4.0  # A claim that is unlikely must not lower an earlier gesture's score past its threshold.


class Opinion(NamedTuple):
    """Probabilities over a model's labels, as sequences x steps x labels."""

    event: Tensor
    summary: Tensor
    timing: Tensor


class Teaching(nn.Module):
    """The gestures that were taught together."""

    def __init__(self, gestures: Sequence[str], adds: bool, description_size: int = 0) -> None:
        """With `adds`, it comes on top of gestures that were taught before."""
        super().__init__()
        self.gestures = tuple(gestures)
        self.head = GestureHead(len(gestures), claims=adds)
        self.readout = Readout(description_size, len(gestures)) if description_size else None

    @property
    def state_size(self) -> int:
        return STATE + (len(self.gestures) + 1 if self.readout else 0)

    def forward(
        self, features: Tensor, descriptions: Tensor | None, state: Tensor
    ) -> tuple[Opinion, Tensor | None, Tensor]:
        """Over its own labels; the probability that the earlier gestures should keep quiet; and the next state."""
        verdict, head_state = self.head(features, state[:, :STATE])
        event, summary = verdict.event.softmax(2), verdict.summary.softmax(2)
        claim = None if verdict.claim is None else (CLAIM_GAIN * verdict.claim).sigmoid()
        if not self.readout:
            return Opinion(event, summary, verdict.timing), claim, head_state
        scores = self.readout(descriptions)
        # The summary goes by how the hand looked during the gesture, not while it was being lowered.
        weight = 1.02 - event[..., :1]
        held = fading_sums(weight * torch.cat([scores, torch.ones_like(weight)], dim=2), state[:, None, STATE:])
        event = _with_appearance(verdict.event, scores, self.readout, most_help=0)
        summary = _with_appearance(verdict.summary, held[..., :-1] / held[..., -1:], self.readout, most_help=6)
        return Opinion(event, summary, verdict.timing), claim, torch.cat([head_state, held[:, -1]], dim=1)


def _with_appearance(logits: Tensor, scores: Tensor, readout: Readout, most_help: float) -> Tensor:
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
    """One step, with its state explicit: the graph that a model file holds.

    Earlier teachings are never changed. A later one only takes the share of the probability that it is sure of.
    """

    def __init__(self, encoder: MotionEncoder, teachings: Sequence[Teaching]) -> None:
        super().__init__()
        self.encoder, self.teachings, self.taught = encoder, nn.ModuleList(teachings), list(teachings)
        self.labels = list(dict.fromkeys([NONE, *(label for each in teachings for label in each.gestures)]))

    @property
    def state_size(self) -> int:
        return sum(each.state_size for each in self.taught)

    @property
    def description_size(self) -> int:
        return max(len(each.readout.centre) if each.readout else 0 for each in self.taught)

    def judge(self, features: Tensor, descriptions: Tensor | None, state: Tensor) -> tuple[Opinion, Tensor]:
        """Any number of sequences and steps at once."""
        so_far, states = None, []
        for teaching, own_state in zip(self.taught, state.split([t.state_size for t in self.taught], 1), strict=True):
            opinion, claim, own_state = teaching(features, descriptions, own_state)
            so_far = opinion if so_far is None else self._stacked(so_far, opinion, claim, teaching.gestures)
            states.append(own_state)
        assert so_far
        return so_far, torch.cat(states, dim=1)

    def forward(
        self, maps: Tensor, context: Tensor, state: Tensor, description: Tensor | None = None
    ) -> tuple[Tensor, ...]:
        encoding = self.encoder(maps[None].float(), context[None])
        descriptions = None if description is None else description[None, None]
        opinion, state = self.judge(encoding.features[None], descriptions, state[None])
        hand = torch.cat([encoding.hand[0], encoding.presence.sigmoid()])
        return *(each[0, 0] for each in opinion), hand, state[0], encoding.features[0]

    def _stacked(self, old: Opinion, new: Opinion, claim: Tensor, gestures: Sequence[str]) -> Opinion:
        places = [self.labels.index(label) for label in gestures]
        identity = torch.eye(max(old.event.shape[2], max(places) + 1), device=claim.device)
        from_old, from_new = identity[: old.event.shape[2]], identity[places]
        event = new.event[..., :1] * ((1 - claim) * (old.event @ from_old) + claim * identity[0])
        summary = new.summary[..., :1] * (old.summary @ from_old) + new.summary[..., 1:] @ from_new
        timing = torch.where(new.event[..., :1] < 0.6, new.timing, old.timing)
        return Opinion(event + new.event[..., 1:] @ from_new, summary, timing)
