"""What every architecture is given to train on."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from handflow.datasets.survey import Checked
from handflow.parallel import in_processes
from handflow.terms import Progress
from handflow.training.config import TrainConfig
from handflow.training.distributed import DistributedContext


@dataclass(frozen=True)
class TrainRun:
    labels: Sequence[str]  # `none` first.
    train_set: Sequence[Checked]
    val_set: Sequence[Checked]  # For choosing the best checkpoint. There may be none.
    config: TrainConfig
    folder: Path  # For checkpoints and logs.
    progress: Progress
    distributed: DistributedContext = field(default_factory=DistributedContext)

    def each[Item, Result](self, stage: str, work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        """Results in order, from this machine's cores."""
        for done, result in enumerate(in_processes(work, items), 1):
            self.progress(stage, done, len(items), "")
            yield result


@dataclass(frozen=True)
class Outcome:
    """What a user should know about a model that has been trained."""

    parameters: int
    history: list[dict[str, float]]
    notes: list[str]
