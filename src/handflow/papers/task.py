"""A network learns to name whole clips."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.optim import Optimizer

from handflow.papers.settings import Schedule
from handflow.training.task import ACCURACY, LOSS, Task, rise_and_fall

ADAM_BETAS = (0.95, 0.999)  # The paper gives Adam "p = 0.95", which we read as its momentum.


class ClipTask(Task):
    def __init__(
        self,
        network: nn.Module,
        schedule: Schedule,
        vary: Callable[[Sequence[Tensor]], list[Tensor]] | None,
        epoch_steps: int,
        steps: int,
    ) -> None:
        super().__init__()
        self.network, self._schedule, self._vary, self._epoch_steps, self._steps = (
            network,
            schedule,
            vary,
            epoch_steps,
            steps,
        )
        self.best_by = ACCURACY if schedule.keep == "best" else None
        self.largest_gradient = 2.0 if schedule.optimiser == "adamw" else None
        self.mixed_precision = schedule.mixed_precision

    def optimisers(self) -> list[Optimizer]:
        match self._schedule.optimiser:
            case "sgd":
                return [torch.optim.SGD(self.parameters(), self._schedule.rate, self._schedule.momentum)]
            case "adam":
                return [torch.optim.Adam(self.parameters(), self._schedule.rate, ADAM_BETAS)]
            case "adamw":
                return [torch.optim.AdamW(self.parameters(), self._schedule.rate, weight_decay=0.05, fused=True)]

    def rate_share(self, step: int) -> float:
        if self._schedule.optimiser == "adamw":
            return rise_and_fall(step, self._steps, 1 + self._steps // 20)
        drop_steps = self._schedule.drop_every * self._epoch_steps
        return 0.1 ** (step // drop_steps) if drop_steps else 1.0

    def measure(self, batch: Sequence[Tensor]) -> dict[str, Tensor]:
        *inputs, labels = batch
        inputs = self._vary(inputs) if self.training and self._vary else [each.float() for each in inputs]
        logits = self.network(*inputs).float()
        return {
            LOSS: functional.cross_entropy(logits, labels, label_smoothing=self._schedule.smoothing),
            ACCURACY: (logits.argmax(dim=1) == labels).float().mean(),
            "size": torch.tensor(len(labels)),
        }
