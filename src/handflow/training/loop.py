"""The one training loop, with a checkpoint after every round."""

import io
import logging
import math
import signal
import sys
import time
import warnings
from contextlib import closing
from pathlib import Path
from typing import Any, Literal, Protocol

import lightning
import torch
from lightning.fabric.plugins.environments.lightning import LightningEnvironment
from lightning.pytorch.callbacks import LambdaCallback, ModelCheckpoint
from lightning.pytorch.plugins.io import TorchCheckpointIO
from lightning.pytorch.utilities.exceptions import SIGTERMException
from tensorboardX.proto.event_pb2 import Event
from tensorboardX.record_writer import RecordWriter
from torch.utils.data import DataLoader, Dataset

from handflow.errors import HandflowError
from handflow.files import replacing
from handflow.parallel import cores
from handflow.terms import Progress
from handflow.training.devices import has_gpu
from handflow.training.distributed import DistributedContext
from handflow.training.task import ACCURACY, LOSS, VAL, Task

_LATEST, _BEST = "latest.ckpt", "best.ckpt"


class Batches(Protocol):
    """Batch number n is the same in every run, so a resumed run sees what the first would have."""

    def __call__(self, number: int) -> Any: ...


class _Numbered(Dataset[Any]):
    def __init__(self, batches: Batches, numbers: range) -> None:
        self._batches, self._numbers = batches, numbers

    def __len__(self) -> int:
        return len(self._numbers)

    def __getitem__(self, index: int) -> Any:
        return self._batches(self._numbers[index])


class _WholeCheckpoints(TorchCheckpointIO):
    """Lightning's own writes to the temporary folder first, and a move from there to another disk can be cut short."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        content = io.BytesIO()
        torch.save(checkpoint, content)  # Given a file, it reports a full disk as a fault of its own.
        with replacing(Path(path), durable=True) as draft:
            draft.write_bytes(content.getbuffer())


def fit(
    task: Task,
    train_set: Batches,
    steps: int,
    steps_in_a_round: int,
    val_set: Batches,
    val_steps: int,
    folder: Path,
    progress: Progress,
) -> None:
    """Goes on from the checkpoint in `folder`, if there is one, and leaves `task` as it was at its best."""
    distributed, latest = DistributedContext(), folder / _LATEST
    rounds = [range(steps)[first : first + steps_in_a_round] for first in range(0, steps, steps_in_a_round)]

    class Data(lightning.LightningDataModule):
        def train_dataloader(self) -> DataLoader[Any]:
            return _loader(train_set, rounds[min(trainer.current_epoch, len(rounds) - 1)])

        def val_dataloader(self) -> DataLoader[Any]:
            return _loader(val_set, range(val_steps))

    def begin_round(*_: object) -> None:
        torch.manual_seed((seed + trainer.current_epoch * distributed.size + distributed.rank) % 2**63)

    def end_step(_: object, __: object, outputs: object, batch: object, index: int) -> None:
        progress("Training", rounds[trainer.current_epoch][index] + 1, steps, "")

    def end_round(*_: object) -> None:
        task.history.append({name: float(value) for name, value in sorted(trainer.callback_metrics.items())})
        if not math.isfinite(task.history[-1][LOSS]):
            raise HandflowError("training diverged: its loss is no longer a number; try a lower rate or another --seed")
        if distributed.is_main:
            _log_round(folder / "logs", rounds[trainer.current_epoch].stop, task.history[-1])
        remark = ", ".join(f"{name} {value:.3f}" for name, value in task.history[-1].items())
        progress("Training", rounds[trainer.current_epoch].stop, steps, remark)

    seed = torch.initial_seed()
    torch.set_num_threads(min(cores(), task.most_threads))
    for name in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.ERROR)
    saving: dict[str, Any] = {"enable_version_counter": False, "save_on_train_epoch_end": True}
    mode = "max" if task.best_by == ACCURACY else "min"
    keeps_best = bool(task.best_by and val_steps)
    measure = f"{VAL}{task.best_by}"
    best = ModelCheckpoint(folder, Path(_BEST).stem, measure, mode=mode, save_weights_only=True, **saving)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="lightning")
        trainer = lightning.Trainer(
            max_epochs=len(rounds),
            accelerator="cuda" if has_gpu() else "cpu",
            devices=distributed.on_this_machine,
            num_nodes=distributed.size // distributed.on_this_machine,
            strategy="ddp" if distributed.size > 1 else "auto",
            use_distributed_sampler=False,  # Each process draws from its own share of the clips.
            precision=_precision(task),
            callbacks=[
                LambdaCallback(
                    on_train_epoch_start=begin_round, on_train_batch_end=end_step, on_train_epoch_end=end_round
                ),
                *[best] * keeps_best,
                ModelCheckpoint(folder, latest.stem, **saving),
            ],
            # Inside a SLURM job, Lightning would take one process for a part of a team.
            plugins=[_WholeCheckpoints(), *[LightningEnvironment()] * (distributed.size == 1)],
            default_root_dir=folder,
            logger=False,
            limit_val_batches=val_steps,
            reload_dataloaders_every_n_epochs=1,
            num_sanity_val_steps=0,
            enable_progress_bar=False,
            enable_model_summary=False,
        )
        _share_checkpoint(latest, distributed)
        try:
            trainer.fit(task, datamodule=Data(), ckpt_path=latest if latest.exists() else None, weights_only=True)
        except SIGTERMException:  # Its exit code is 0.
            raise SystemExit(128 + signal.SIGTERM) from None
        except SystemExit:
            if trainer.interrupted:  # Lightning turns Ctrl-C into an exit.
                raise KeyboardInterrupt from None
            raise
    if keeps_best and distributed.is_main:
        task.load_state_dict(torch.load(folder / _BEST, "cpu", weights_only=True)["state_dict"])
    task.cpu().eval()


def forget_checkpoints(folder: Path) -> None:
    """The latest go first: a run that is killed here must not go on from one whose best is gone."""
    for checkpoint in (*folder.rglob(_LATEST), *folder.rglob(_BEST)):
        checkpoint.unlink()


def _loader(batches: Batches, numbers: range) -> DataLoader[Any]:
    """A GPU would wait for one process to make its batches. On a CPU, the network needs every core."""
    # Batches are closures over a whole dataset, which only a forked process can share.
    workers = min(8, cores() - 1) * (has_gpu() and sys.platform == "linux")
    # With its own generator it leaves the seed alone, whenever Lightning chooses to start it.
    return DataLoader(
        _Numbered(batches, numbers),
        None,
        num_workers=workers,
        pin_memory=bool(workers),
        multiprocessing_context="fork" if workers else None,
        generator=torch.Generator(),
    )


def _log_round(folder: Path, step: int, measures: dict[str, float]) -> None:
    """For TensorBoard. A full disk ends the usual logger's thread, and training then waits on it for ever."""
    event = Event(wall_time=time.time(), step=step)
    for name, value in measures.items():
        event.summary.value.add(tag=name, simple_value=value)
    with replacing(folder / f"events.out.tfevents.{step:010}.round") as draft, closing(RecordWriter(str(draft))) as log:
        log.write(event.SerializeToString())


def _share_checkpoint(path: Path, distributed: DistributedContext) -> None:
    """Only the leader writes checkpoints, and the other machines may not see its disk."""
    content = distributed.gather(
        path.read_bytes() if distributed.is_main and distributed.size > 1 and path.exists() else None
    )[0]
    if content and not distributed.is_main:
        with replacing(path) as draft:
            draft.write_bytes(content)
    elif not distributed.is_main:
        path.unlink(missing_ok=True)
    distributed.gather(None)


def _precision(task: Task) -> Literal["bf16-mixed", "32-true"]:
    return "bf16-mixed" if (task.mixed_precision or has_gpu()) and has_fast_bfloat16() else "32-true"


def has_fast_bfloat16() -> bool:
    """Where it is emulated, it is slower than float32."""
    if has_gpu():
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
