"""The processes that torchrun has started, or this one alone."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from torch import Tensor


class DistributedContext:
    """torch is imported only when there are several, so that one process can start on its clips at once."""

    def __init__(self) -> None:
        self.rank, self.size = int(os.environ.get("RANK", "0")), int(os.environ.get("WORLD_SIZE", "1"))
        self.on_this_machine = int(os.environ.get("LOCAL_WORLD_SIZE", "1"))

    @property
    def is_main(self) -> bool:
        return self.rank == 0

    def share[T](self, items: Sequence[T]) -> Sequence[T]:
        return items[self.rank :: self.size]

    def total(self, own: Tensor) -> Tensor:
        """The sum of what every process passed."""
        if self.size == 1:
            return own
        import torch

        from handflow.training.devices import has_gpu

        self.gather(None)
        total = own.cuda() if has_gpu() else own
        torch.distributed.all_reduce(total)
        return total.cpu()

    def part(self) -> None:
        """Closes the connection."""
        if self.size > 1:
            from torch import distributed

            distributed.destroy_process_group()

    def gather[T](self, own: T) -> list[T]:
        """What every process passed, by rank. All of them must call it."""
        if self.size == 1:
            return [own]
        from datetime import timedelta

        import torch
        from torch import distributed

        from handflow.training.devices import has_gpu

        if not distributed.is_initialized():
            if has_gpu():
                torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
            backend = "nccl" if has_gpu() and distributed.is_nccl_available() else "gloo"
            # One process may decode its share for hours longer than another.
            distributed.init_process_group(backend, timeout=timedelta(hours=24))
        everyone = [own] * self.size
        distributed.all_gather_object(everyone, own)
        return everyone
