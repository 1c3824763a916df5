"""What teaching and fine-tuning need besides the encoder: the segmenter, the pretrained head and everyday motion."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.optim import Optimizer

from handflow.files import replacing
from handflow.motion.paths import ELAPSED, TRACK
from handflow.networks.segmenter import Segmenter
from handflow.networks.stream import GestureHead, MotionEncoder, encode_many
from handflow.runtime.model_file import BUILT_IN_FOLDER
from handflow.simulate.corpus import SPAN
from handflow.training.batches import Group, Pool
from handflow.training.heads.batches import HELD_OUT
from handflow.training.heads.calibration import peak_scores
from handflow.training.heads.pretrained_head import CLASSES
from handflow.training.heads.sequences import Encoded
from handflow.training.task import LOSS, Task, muon_and_adamw, rise_and_fall
from handflow.training.tracing import with_slips

ASSETS_NAME = "teaching.npz"
EVERYDAY_SCENES, HARD_SCENES = 2000, 1300
DULLED = 0.4  # With this much of the embedding, a built-in head makes the mistakes of a briefly taught one.
_TRACK_UNIT, _EMBEDDING_UNIT = 1 / 250, 1 / 4  # Both are below the noise that training adds, and keep the file small.


class SegmenterTask(Task):
    def __init__(self, encoder: MotionEncoder, steps: int) -> None:
        super().__init__()
        self.encoder, self.segmenter, self._steps = encoder.requires_grad_(False), Segmenter(), steps

    def optimisers(self) -> list[Optimizer]:
        return muon_and_adamw(self.segmenter.parameters(), 5e-3)

    def rate_share(self, step: int) -> float:
        return rise_and_fall(step, self._steps, 30)

    def measure(self, batch: dict[Pool, Group]) -> dict[str, Tensor]:
        losses = []
        for group in batch.values():
            maps, context = group.maps.flatten(0, 1), group.context.flatten(0, 1)
            features = encode_many(self.encoder.eval(), maps.float(), context).features
            track, embedding = features.unflatten(0, group.maps.shape[:2]).tensor_split([TRACK], dim=2)
            if self.training:
                track = torch.cat([with_slips(track[..., :2]), track[..., 2:]], dim=2)
            with torch.autocast(features.device.type, enabled=False):
                logits = self.segmenter(torch.cat([track, functional.dropout(embedding, 0.2, self.training)], dim=2))
            losses.append(functional.binary_cross_entropy_with_logits(logits, group.wanted.during.float()) * len(track))
        return {LOSS: torch.stack(losses).sum() / sum(pool.size for pool in batch)}


class Assets(NamedTuple):
    segmenter: Segmenter
    head: GestureHead
    everyday: list[Encoded]


def write_assets(folder: Path, assets: Assets, built_in: Sequence[GestureHead]) -> None:
    """Most of the scenes that are kept are those that come nearest to setting off some head.

    The ones that teaching holds out are ordinary, since it calibrates on them.
    """
    scenes = [each.features for each in assets.everyday]
    judges = [(assets.head, 1.0), *((head, DULLED) for head in built_in)]
    ranks = np.argsort([-peak_scores(head, scenes, share).max(axis=1) for head, share in judges]).argsort()
    held_out = scenes[: math.ceil(min(len(scenes), EVERYDAY_SCENES) / HELD_OUT)]
    hardest = [index for index in ranks.sum(axis=0).argsort().tolist() if index >= len(held_out)][:HARD_SCENES]
    chosen = list(dict.fromkeys([*hardest, *range(len(held_out), len(scenes))]))[: EVERYDAY_SCENES - len(held_out)]
    kept = [scenes[index] for index in chosen]
    for index, scene in enumerate(held_out):
        kept.insert(index * HELD_OUT, scene)
    track, embedding = np.split(np.concatenate(kept).astype(np.float32).T, [TRACK])
    weights = nn.ModuleDict({"finder": assets.segmenter, "starter": assets.head}).state_dict()
    arrays = {
        "ends": np.cumsum([len(scene) for scene in kept]),
        "track": np.rint(track / _TRACK_UNIT).astype(np.int16, order="C"),
        "embedding": np.rint(embedding / _EMBEDDING_UNIT).astype(np.int8, order="C"),
        **{name: value.half().numpy() for name, value in weights.items()},
    }
    with replacing(folder / ASSETS_NAME) as draft:
        np.savez_compressed(draft, allow_pickle=False, **arrays)


def read_assets(folder: Path = BUILT_IN_FOLDER) -> Assets:
    segmenter, head = Segmenter(), GestureHead(CLASSES)
    networks = nn.ModuleDict({"finder": segmenter, "starter": head}).eval()
    with np.load(folder / ASSETS_NAME) as stored:
        networks.load_state_dict({name: torch.tensor(stored[name]) for name in networks.state_dict()})
        features = np.vstack([stored["track"] * _TRACK_UNIT, stored["embedding"] * _EMBEDDING_UNIT]).T
        scenes = np.split(features.astype(np.float16, order="C"), stored["ends"][:-1])
    return Assets(
        segmenter, head, [Encoded(s, s[:, ELAPSED].cumsum(dtype=np.float32), np.empty(0, SPAN)) for s in scenes]
    )
