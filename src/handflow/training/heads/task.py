"""A new head learns from the frozen encoder's features."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional
from torch.optim import Optimizer

from handflow.motion.paths import ELAPSED, PRESENCE, TRACK
from handflow.networks.stream import STATE, GestureHead
from handflow.training.heads.batches import Batch
from handflow.training.targets import Targets, step_losses
from handflow.training.task import LOSS, Task, muon_and_adamw, rise_and_fall
from handflow.training.tracing import traced_features, with_slips

VELOCITY_BEND = 0.7


@dataclass(frozen=True)
class HeadConfig:
    """How a head trades misses against false events. The defaults are the pretrained head's."""

    rate: float = 4e-3
    bend: float = 0.1  # Of the paths.
    none_weight: float = 1  # Of answering `none` for a whole clip.
    due_weight: float = 1  # Of the few steps on which an event is due.
    everyday_share: float = 0.25
    strangeness: float = 0  # How far a row's embedding is moved, as an unfamiliar scene would move it.


class HeadTask(Task):
    most_threads = 1  # A second gains a fifth on an idle machine, and loses far more on a busy one.

    def __init__(self, head: GestureHead, pretrained: GestureHead, steps: int, config: HeadConfig) -> None:
        """`pretrained` already knows strokes, and what raising and lowering a hand look like."""
        super().__init__()
        self.head, self._steps, self._config = head, steps, config
        head.memory.load_state_dict(pretrained.memory.state_dict())
        head.verdict[0].load_state_dict(pretrained.verdict[0].state_dict())

    def optimisers(self) -> list[Optimizer]:
        return muon_and_adamw(self.parameters(), self._config.rate)

    def rate_share(self, step: int) -> float:
        return rise_and_fall(step, self._steps, 20)

    def measure(self, batch: list[Batch]) -> dict[str, Tensor]:
        seen, *bare = batch
        with torch.autocast(self.device.type, enabled=False):
            tracks = (each.features.tensor_split([2, PRESENCE, ELAPSED], dim=2) for each in bare)
            traced = [traced_features(hand, velocity, elapsed) for hand, velocity, _, elapsed in tracks]
            features = torch.cat([self._varied(seen.features), *traced])
            if self.training:
                features = torch.cat([with_slips(features[..., :2]), features[..., 2:]], dim=2)
            verdict, _ = self.head(features, features.new_zeros(len(features), STATE))
        wanted = Targets(*map(torch.cat, zip(*(each.wanted for each in batch), strict=True)))
        ends = torch.cat([each.ends for each in batch])
        event, summary, timing = step_losses(verdict, wanted)
        # A false event takes only one bad step, so the worst step of every few seconds counts apart from the mean.
        worst = functional.max_pool1d(event * (wanted.event == 0), 44).mean()
        event = event * torch.where(wanted.event > 0, self._config.due_weight, 1)
        summary = summary * torch.where(wanted.summary > 0, 1, self._config.none_weight)
        loss = 2 * (event + 0.1 * timing + summary * (0.15 + 8 * ends)).mean() + 0.05 * worst
        return {LOSS: loss}

    def _varied(self, features: Tensor) -> Tensor:
        """A few hundred scenes are soon learnt by heart from the embedding, which the path alone does not allow."""
        if not self.training:
            return features
        position, velocity, rest, embedding = features.tensor_split([2, 4, TRACK], dim=2)
        rows = len(features)
        bend = torch.eye(2, device=self.device) + self._config.bend * torch.randn(rows, 2, 2, device=self.device)
        # Only the motion across an arm's edge can be seen, so flow may point well away from where the hand goes.
        askew = bend + VELOCITY_BEND * torch.randn_like(bend) * torch.rand(rows, 1, 1, device=self.device)
        shift = 0.06 * torch.randn(rows, 1, 2, device=self.device)
        kept = (torch.rand(rows, 1, 1, device=self.device) * 2 - 0.4).clamp(0, 1)
        embedding = embedding + self._config.strangeness * torch.randn_like(embedding[:, :1])
        return torch.cat(
            [
                position @ bend + shift,
                velocity @ askew,
                rest,
                functional.dropout(embedding, 0.2) * kept,
            ],
            dim=2,
        )
