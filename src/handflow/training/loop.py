"""Running a lesson, with a checkpoint after every round."""

import logging
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import lightning
import torch
from lightning.pytorch.callbacks import LambdaCallback, ModelCheckpoint
from torch.utils.data import DataLoader, Dataset

Report = Callable[[int, dict[str, float]], None]


def fit(
    lesson: lightning.LightningModule,
    batches_of_round: Callable[[int], Dataset[Any]],
    unseen: Dataset[Any],
    rounds: int,
    folder: Path,
    report: Report,
) -> None:
    """Goes on from the checkpoint in `folder`, if there is one. `report` gets each finished round's losses."""

    class Data(lightning.LightningDataModule):
        def train_dataloader(self) -> DataLoader[Any]:
            return DataLoader(batches_of_round(trainer.current_epoch), batch_size=None)

        def val_dataloader(self) -> DataLoader[Any]:
            return DataLoader(unseen, batch_size=None)

    def finished(*_: object) -> None:
        report(trainer.current_epoch + 1, {name: float(value) for name, value in trainer.callback_metrics.items()})

    logging.getLogger("lightning.pytorch").setLevel(logging.WARNING)
    checkpoint = folder / "latest.ckpt"
    trainer = lightning.Trainer(
        max_epochs=rounds,
        devices=1,
        precision="bf16-mixed" if _has_fast_bfloat16() else "32-true",
        callbacks=[
            ModelCheckpoint(folder, checkpoint.stem, enable_version_counter=False, save_on_train_epoch_end=True),
            LambdaCallback(on_train_epoch_end=finished),
        ],
        reload_dataloaders_every_n_epochs=1,
        num_sanity_val_steps=0,
        logger=False,
        enable_progress_bar=False,
        enable_model_summary=False,
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="lightning")
        trainer.fit(lesson, datamodule=Data(), ckpt_path=checkpoint if checkpoint.exists() else None)


def _has_fast_bfloat16() -> bool:
    """Where it is emulated, it is slower than float32."""
    if torch.cuda.is_available():
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
