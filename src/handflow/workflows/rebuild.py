"""Train the built-in models from nothing but the simulator."""

import math
from pathlib import Path
from typing import cast

import lightning

from handflow.motion.inputs import INPUTS_NAME
from handflow.networks.stream import GestureHead, StreamStep
from handflow.parallel import in_processes
from handflow.runtime.model_file import SUFFIX, Manifest
from handflow.simulate.corpus import Shard
from handflow.simulate.gestures import vocabulary
from handflow.simulate.repertoire import EVERYDAY
from handflow.terms import BUILT_IN_MODELS, NONE, Progress
from handflow.training.batches import Batches, Pool
from handflow.training.export import export
from handflow.training.lesson import Lesson
from handflow.training.loop import fit

RENDERED = (Pool("commands", 12), Pool("shapes", 9), Pool("digits", 6), Pool(EVERYDAY, 5))
POOLS = (*RENDERED, Pool("shapes", 20, traced=True), Pool("digits", 40, traced=True))
TRACED_EPOCHS = 2  # Traced takes are varied on every use, so they can be used this many times as often.
BATCHES_IN_A_SHARD = 25
STEPS_IN_A_ROUND = 500
THRESHOLD = 0.7
LABELS = {name: (NONE, *(gesture.label for gesture in vocabulary(name))) for name in BUILT_IN_MODELS}


def rebuild(out: Path, work: Path, scenes: int, steps: int, seed: int, progress: Progress) -> None:
    """Rendered shards and checkpoints are kept in `work`, so a run that is stopped goes on where it was."""
    batches = math.ceil(scenes / sum(pool.size for pool in RENDERED))
    per_shard = min(batches, BATCHES_IN_A_SHARD)
    # The first shard of each pool is never trained on.
    shards = {
        pool: [
            Shard(work, pool.subject, seed, index, pool.size * per_shard, pool.traced)
            for index in range(1 + math.ceil(batches / per_shard / (TRACED_EPOCHS if pool.traced else 1)))
        ]
        for pool in POOLS
    }
    every = [shard for each in shards.values() for shard in each]
    for done, _ in enumerate(in_processes(Shard.write, every), 1):
        progress("Rendering", done, len(every), "")
    unseen = {pool: list(each[0].read()) for pool, each in shards.items()}
    seen = {pool: [take for shard in each[1:] for take in shard.read()] for pool, each in shards.items()}

    def report(done: int, losses: dict[str, float]) -> None:
        progress(
            "Training", done, len(rounds), ", ".join(f"{name} {loss:.3f}" for name, loss in sorted(losses.items()))
        )

    lightning.seed_everything(seed, verbose=False)
    lesson = Lesson(LABELS, steps)
    rounds = [range(steps)[first : first + STEPS_IN_A_ROUND] for first in range(0, steps, STEPS_IN_A_ROUND)]
    fit(
        lesson,
        lambda index: Batches(seen, LABELS, rounds[min(index, len(rounds) - 1)]),
        Batches(unseen, LABELS, range(per_shard)),
        len(rounds),
        work / f"run-{seed}-{scenes}-{steps}",
        report,
    )
    save_models(lesson, out)


def save_models(lesson: Lesson, out: Path) -> None:
    for name, labels in LABELS.items():
        manifest = Manifest(
            labels=labels,
            inputs=INPUTS_NAME,
            threshold=THRESHOLD,
            repeating=[g.label for g in vocabulary(name) if g.cycles],
        )
        export(StreamStep(lesson.encoder, cast(GestureHead, lesson.heads[name])), manifest, out / f"{name}{SUFFIX}")
