"""A head trained by itself, on what the frozen encoder makes of the simulator's takes."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from handflow.networks.stream import GestureHead, MotionEncoder, encode_many
from handflow.simulate.corpus import SceneSequence
from handflow.terms import Progress
from handflow.training.devices import has_gpu
from handflow.training.heads.batches import batch_of, source_of
from handflow.training.heads.sequences import Encoded
from handflow.training.heads.task import HeadConfig, HeadTask
from handflow.training.loop import fit, has_fast_bfloat16

ROWS = (24, 8)  # Of encoded traces, and of bare ones.
TAKES_AT_ONCE = 64


@torch.no_grad()
def encoded(encoder: MotionEncoder, takes: Sequence[SceneSequence]) -> list[Encoded]:
    device = "cuda" if has_gpu() else "cpu"
    traces, encoder = [], copy.deepcopy(encoder).to(device)
    for first in range(0, len(takes), TAKES_AT_ONCE):
        some = takes[first : first + TAKES_AT_ONCE]
        maps = torch.from_numpy(np.concatenate([take.maps for take in some])).to(device)
        context = torch.from_numpy(np.concatenate([take.context for take in some])).to(device)
        with torch.autocast(device, torch.bfloat16, enabled=has_fast_bfloat16()):
            features = encode_many(encoder, maps.float(), context).features.half().cpu()
        pieces = features.split([len(take.seconds) for take in some])
        traces += [Encoded(each.numpy(), take.seconds, take.spans) for each, take in zip(pieces, some, strict=True)]
    return traces


def bare_trace(take: SceneSequence) -> Encoded:
    return Encoded(np.hstack([take.hand, 0 * take.elapsed, take.elapsed]), take.seconds, take.spans)


def numbered(takes: Sequence[SceneSequence], labels: Sequence[str]) -> list[SceneSequence]:
    """Their gestures are named by their index in `labels`, as a taught head's are."""
    indices = {label: str(index) for index, label in enumerate(labels)}
    renamed = [replace(take, spans=take.spans.copy()) for take in takes]
    for take in renamed:
        take.spans["label"] = [indices.get(label, "stranger") for label in take.spans["label"]]
    return renamed


@dataclass(frozen=True)
class HeadTrainer:
    encoder: MotionEncoder
    everyday: Sequence[Encoded]
    batch: int
    folder: Path
    progress: Progress

    def train(
        self,
        name: str,
        head: GestureHead,
        first: GestureHead,
        takes: tuple[Sequence[SceneSequence], Sequence[SceneSequence]],
        steps: int,
        config: HeadConfig,
    ) -> None:
        """`head` starts from the memory of `first`. `takes` are rendered and traced, and both numbered."""
        rendered, bare = encoded(self.encoder, takes[0]), [bare_trace(take) for take in takes[1]]
        share, rows = config.everyday_share, [count * self.batch for count in ROWS]
        train_set, val_set = (
            partial(
                batch_of,
                (
                    [source_of(1 - share, rendered, held), source_of(share, self.everyday, held)],
                    [source_of(1, bare, held)],
                ),
                rows,
                (held,),
            )
            for held in (False, True)
        )
        fit(
            HeadTask(head, first, steps, config), train_set, steps, 1000, val_set, 20, self.folder / name, self.progress
        )
