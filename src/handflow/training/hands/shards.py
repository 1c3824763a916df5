"""Training data on disk, in shards, so that making it can stop and go on."""

import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from handflow.arrays import Arrays
from handflow.files import replacing
from handflow.parallel import in_processes
from handflow.simulate.rng import Rng
from handflow.terms import Progress

Maker = Callable[[Rng], Arrays]


def make_shards(folder: Path, make: Maker, count: int, in_a_shard: int, seed: int, progress: Progress) -> list[Path]:
    """Each item has a seed of its own, so the data is the same however the work is shared out."""
    folder.mkdir(parents=True, exist_ok=True)
    shards = {
        folder / f"{first:07}.npz": range(count)[first : first + in_a_shard] for first in range(0, count, in_a_shard)
    }
    missing = [shard for shard in shards.items() if not shard[0].exists()]
    work = partial(_write, make, (seed, zlib.crc32(folder.name.encode())))
    for done, _ in enumerate(in_processes(work, missing), len(shards) - len(missing) + 1):
        progress(f"Making {folder.name}", done, len(shards), "")
    return list(shards)


def joined(parts: list[Arrays]) -> Arrays:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def read_shard(path: Path) -> Arrays:
    with np.load(path) as arrays:
        return dict(arrays)


def _write(make: Maker, seed: tuple[int, int], shard: tuple[Path, range]) -> None:
    path, numbers = shard
    arrays = joined([make(Rng(*seed, number)) for number in numbers])
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)
