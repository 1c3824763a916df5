"""A new head learns from the frozen encoder's features."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional
from torch.optim import Optimizer

from handflow.networks.path import TRACK
from handflow.networks.stream import STATE, GestureHead
from handflow.training.lesson import LOSS, Lesson, muon_and_adamw, rise_and_fall
from handflow.training.targets import Targets, step_losses
from handflow.training.teaching.rows import Rows
from handflow.training.tracing import traced_features, with_slips

VELOCITY_BEND = 0.7


@dataclass(frozen=True)
class Manner:
    """How a head trades misses against false events. The defaults are the starter's."""

    rate: float = 4e-3
    bend: float = 0.1  # Of the paths.
    none_weight: float = 1  # Of answering `none` for a whole clip.
    due_weight: float = 1  # Of the few steps on which an event is due.
    everyday_share: float = 0.25
    strangeness: float = 0  # How far a row's embedding is moved, as an unfamiliar scene would move it.
    wary: bool = False  # Every other row is left familiar, and events are learnt from those alone.

    @classmethod
    def for_teaching(cls, clips_a_class: float) -> Manner:
        """A few clips say little about what a gesture may look like, so they are matched loosely."""
        strictness = min(1, max(0.12, 0.08 * clips_a_class))
        return cls(
            rate=3e-3,
            bend=0.23 - 0.13 * strictness,
            none_weight=strictness,
            due_weight=2.5,
            everyday_share=0.3,
            strangeness=1 - strictness,
            wary=strictness < 1,
        )


class TeachingLesson(Lesson):
    most_threads = 1  # A second gains a fifth on an idle machine, and loses far more on a busy one.

    def __init__(self, head: GestureHead, starter: GestureHead, steps: int, manner: Manner) -> None:
        """`starter` already knows strokes, and what raising and lowering a hand look like."""
        super().__init__()
        self.head, self._steps, self._manner = head, steps, manner
        head.memory.load_state_dict(starter.memory.state_dict())
        head.verdict[0].load_state_dict(starter.verdict[0].state_dict())

    def optimisers(self) -> list[Optimizer]:
        return muon_and_adamw(self.parameters(), self._manner.rate)

    def rate_share(self, step: int) -> float:
        return rise_and_fall(step, self._steps, 20)

    def measure(self, batch: list[Rows]) -> dict[str, Tensor]:
        seen, traced = batch
        with torch.autocast(self.device.type, enabled=False):
            hand, velocity, _, elapsed = traced.features.tensor_split([2, 4, 5], dim=2)
            features = torch.cat([self._varied(seen.features), traced_features(hand, velocity, elapsed)])
            if self.training:
                features = torch.cat([with_slips(features[..., :2]), features[..., 2:]], dim=2)
            verdict, _ = self.head(features, features.new_zeros(len(features), STATE))
        wanted = Targets(*map(torch.cat, zip(seen.wanted, traced.wanted, strict=True)))
        ends, claim = torch.cat([seen.ends, traced.ends]), torch.cat([seen.claim, traced.claim])
        event, summary, timing = step_losses(verdict, wanted)
        if self.training and self._manner.wary:
            # Events learnt from strange rows would go by the path alone, and fire twice as often on everyday motion.
            weights = torch.cat([2 - 2 * self._strange(len(seen.features)), torch.ones(len(hand), device=self.device)])
            event = event * weights[:, None]
        # A false event takes only one bad step, so the worst step of every few seconds counts apart from the mean.
        worst = functional.max_pool1d(event * (wanted.event == 0), 44).mean()
        event = event * torch.where(wanted.event > 0, self._manner.due_weight, 1)
        summary = summary * torch.where(wanted.summary > 0, 1, self._manner.none_weight)
        loss = 2 * (event + 0.1 * timing + summary * (0.15 + 8 * ends)).mean() + 0.05 * worst
        if verdict.claim is not None:
            loss = loss + (claim.abs() * functional.softplus(-claim.sign() * verdict.claim[..., 0])).mean()
        return {LOSS: loss}

    def _strange(self, rows: int) -> Tensor:
        """1 for each row that is made strange, and 0 for the others."""
        return (torch.arange(rows, device=self.device) % 2).clamp(min=int(not self._manner.wary))

    def _varied(self, features: Tensor) -> Tensor:
        """A few hundred scenes are soon learnt by heart from the embedding, which the path alone does not allow."""
        if not self.training:
            return features
        position, velocity, rest, embedding = features.tensor_split([2, 4, TRACK], dim=2)
        rows = len(features)
        bend = torch.eye(2, device=self.device) + self._manner.bend * torch.randn(rows, 2, 2, device=self.device)
        # Only the motion across an arm's edge can be seen, so flow may point well away from where the hand goes.
        askew = bend + VELOCITY_BEND * torch.randn_like(bend) * torch.rand(rows, 1, 1, device=self.device)
        shift = 0.06 * torch.randn(rows, 1, 2, device=self.device)
        kept = (torch.rand(rows, 1, 1, device=self.device) * 2 - 0.4).clamp(0, 1)
        strangeness = self._manner.strangeness * self._strange(rows)[:, None, None]
        embedding = embedding + strangeness * torch.randn_like(embedding[:, :1])
        return torch.cat(
            [
                position @ bend + shift,
                velocity @ askew,
                rest,
                functional.dropout(embedding, 0.2) * kept,
            ],
            dim=2,
        )
