"""A new head learns from the frozen encoder's features."""

import torch
from torch import Tensor
from torch.nn import functional
from torch.optim import Optimizer

from handflow.networks.path import TRACK
from handflow.networks.stream import STATE, GestureHead
from handflow.training.lesson import LOSS, Lesson, muon_and_adamw, rise_and_fall
from handflow.training.targets import IGNORED, Targets, step_losses
from handflow.training.teaching.rows import Rows
from handflow.training.tracing import traced_features, with_slips

LEARNING_RATE = 3e-3
DUE_WEIGHT = 2.5  # An event is due on few steps.


class TeachingLesson(Lesson):
    most_threads = 1  # A second gains a fifth on an idle machine, and loses far more on a busy one.

    def __init__(self, head: GestureHead, starter: GestureHead, steps: int, strictness: float) -> None:
        """`starter` already knows strokes, and what raising and lowering a hand look like.

        `strictness`, up to 1, is how well the examples show what the gestures may look like. The less they do, the more
        paths are bent, and the less it costs to take some other movement in a clip for a gesture.
        """
        super().__init__()
        self.head, self._steps, self._strictness = head, steps, strictness
        head.memory.load_state_dict(starter.memory.state_dict())
        head.verdict[0].load_state_dict(starter.verdict[0].state_dict())

    def optimisers(self) -> list[Optimizer]:
        return muon_and_adamw(self.parameters(), LEARNING_RATE)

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
        # A false event takes only one bad step, so the worst step of every few seconds counts apart from the mean.
        worst = functional.max_pool1d(event * (wanted.event == 0), 44).mean()
        event = event * torch.where(wanted.event > 0, DUE_WEIGHT, 1)
        summary = summary * torch.where(wanted.summary > 0, 1, self._strictness)
        loss = 2 * (event + 0.1 * timing + summary * (0.15 + 8 * ends)).mean() + 0.05 * worst
        if verdict.claim is not None:
            wrong = functional.binary_cross_entropy_with_logits(verdict.claim[..., 0], claim.float(), reduction="none")
            loss = loss + (wrong * (claim != IGNORED)).mean()
        return {LOSS: loss}

    def _varied(self, features: Tensor) -> Tensor:
        """A few hundred scenes are soon learnt by heart from the embedding, which the path alone does not allow."""
        if not self.training:
            return features
        position, velocity, rest, embedding = features.tensor_split([2, 4, TRACK], dim=2)
        rows = len(features)
        bend = torch.eye(2, device=self.device) + (0.23 - 0.13 * self._strictness) * torch.randn(
            rows, 2, 2, device=self.device
        )
        shift = 0.06 * torch.randn(rows, 1, 2, device=self.device)
        kept = (torch.rand(rows, 1, 1, device=self.device) * 2 - 0.4).clamp(0, 1)
        return torch.cat(
            [position @ bend + shift, velocity @ bend, rest, functional.dropout(embedding, 0.2) * kept], dim=2
        )
