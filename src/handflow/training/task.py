"""What the training loop runs: a network, its losses and its optimisers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Any

import lightning
import torch
from torch import Tensor, nn
from torch.optim import Optimizer
from torch.overrides import TorchFunctionMode

LOSS, ACCURACY, VAL = "loss", "accuracy", "val "


class Task(lightning.LightningModule, ABC):
    best_by: str | None = LOSS  # The measure on unseen batches that picks the checkpoint to keep. None keeps the last.
    mixed_precision = True  # On a CPU. A GPU always uses it.
    most_threads = 16
    largest_gradient: float | None = 2.0

    def __init__(self) -> None:
        super().__init__()
        self.automatic_optimization = False  # There may be two optimisers.
        self.history: list[dict[str, float]] = []  # The measures of each round.

    @abstractmethod
    def measure(self, batch: Any) -> dict[str, Tensor]:
        """LOSS, and whatever else is worth logging."""

    @abstractmethod
    def optimisers(self) -> list[Optimizer]: ...

    @abstractmethod
    def rate_share(self, step: int) -> float:
        """Of the optimisers' own learning rate."""

    def configure_optimizers(self) -> Any:
        optimisers = self.optimisers()
        return optimisers, [torch.optim.lr_scheduler.LambdaLR(each, self.rate_share) for each in optimisers]

    def training_step(self, batch: Any, index: int) -> None:
        measures = self.measure(batch)
        self.zero_grad()
        self.manual_backward(measures[LOSS])
        if self.largest_gradient:
            nn.utils.clip_grad_norm_(self.parameters(), self.largest_gradient)
        for optimiser, schedule in zip(_listed(self.optimizers()), _listed(self.lr_schedulers()), strict=True):
            with _WithoutBfloat16():
                optimiser.step()
            schedule.step()
        self._record(measures, "")

    def validation_step(self, batch: Any, index: int) -> None:
        self._record(self.measure(batch), VAL)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["history"] = self.history

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.history = checkpoint["history"]

    def _record(self, measures: dict[str, Tensor], prefix: str) -> None:
        size = int(measures.pop("size", 1))  # For batches that differ in size.
        for name, value in measures.items():
            self.log(prefix + name, value, on_step=False, on_epoch=True, batch_size=size, sync_dist=True)


class _WithoutBfloat16(TorchFunctionMode):
    """Muon multiplies in bfloat16 and has no option not to. A CPU that emulates it takes 25 times as long."""

    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func is Tensor.to and kwargs.get("dtype") is torch.bfloat16:
            return args[0].clone()
        return func(*args, **kwargs)


def muon_and_adamw(parameters: Iterable[nn.Parameter], rate: float) -> list[Optimizer]:
    """Muon for the hidden matrices and AdamW for the rest."""
    learnt = [each for each in parameters if each.requires_grad]
    matrices = [each for each in learnt if each.ndim == 2 and (len(each) > 32 or each.shape[1] > 64)]
    others = [each for each in learnt if not any(each is matrix for matrix in matrices)]
    return [
        torch.optim.Muon(matrices, rate, weight_decay=0.1, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, rate, weight_decay=0.01, fused=True),
    ]


def rise_and_fall(step: int, steps: int, rising_steps: int) -> float:
    return max(0.0, min((step + 1) / rising_steps, 1, 1.3 * (1 - step / steps)))


def _listed(one_or_more: object) -> list[Any]:
    return one_or_more if isinstance(one_or_more, list) else [one_or_more]
