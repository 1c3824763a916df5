"""Train the built-in models from nothing but the simulator."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import cast

import torch

from handflow.networks.step import StreamStep, Teaching
from handflow.networks.stream import GestureHead
from handflow.parallel import in_processes
from handflow.runtime.model_file import SUFFIX
from handflow.simulate.corpus import Shard
from handflow.simulate.gestures import vocabulary
from handflow.simulate.invention import INVENTED
from handflow.simulate.repertoire import EVERYDAY
from handflow.terms import BUILT_IN_MODELS, NONE, Progress
from handflow.training.batches import Groups, Pool
from handflow.training.built_in import BuiltInLesson
from handflow.training.export import write_stream_model
from handflow.training.lesson import Lesson
from handflow.training.loop import fit
from handflow.training.teaching.kit import FinderLesson, Kit, write_kit
from handflow.training.teaching.starter import encoded, train_starter

RENDERED = (Pool("commands", 12), Pool("shapes", 9), Pool("digits", 6), Pool(EVERYDAY, 5))
TRACED = (Pool("shapes", 20, traced=True), Pool("digits", 40, traced=True))
INVENTIONS, TRACED_INVENTIONS = Pool(INVENTED, 30), Pool(INVENTED, 30, traced=True)
# Traced takes are varied on every use, and the finder's training is short, so fewer of these are needed.
_REUSE = dict.fromkeys(TRACED, 2) | {INVENTIONS: 8, TRACED_INVENTIONS: 3}
FINDER_SHARE, STARTER_SHARE = 1 / 13, 5 / 13  # Of the models' steps.
STARTER_STRIDE = 4  # It sees only some scenes of the built-in gestures, so as not to favour them.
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
            for index in range(1 + math.ceil(batches / per_shard / _REUSE.get(pool, 1)))
        ]
        for pool in (*RENDERED, *TRACED, INVENTIONS, TRACED_INVENTIONS)
    }
    every = [shard for each in shards.values() for shard in each]
    for done, _ in enumerate(in_processes(Shard.write, every), 1):
        progress("Rendering", done, len(every), "")
    unseen = {pool: list(each[0].read()) for pool, each in shards.items()}
    seen = {pool: [take for shard in each[1:] for take in shard.read()] for pool, each in shards.items()}

    def learn(lesson: Lesson, pools: Sequence[Pool], steps: int, name: str) -> None:
        groups, unseen_groups = (Groups({pool: takes[pool] for pool in pools}, LABELS) for takes in (seen, unseen))
        fit(lesson, groups, steps, STEPS_IN_A_ROUND, unseen_groups, per_shard, folder / name, progress)

    folder = work / f"run-{seed}-{scenes}-{steps}"
    torch.manual_seed(seed)
    lesson = BuiltInLesson(LABELS, steps)
    learn(lesson, (*RENDERED, *TRACED), steps, "models")
    save_models(lesson, out)
    finder_steps = math.ceil(steps * FINDER_SHARE)
    finder = FinderLesson(lesson.encoder, finder_steps)
    learn(finder, (INVENTIONS, RENDERED[0]), finder_steps, "finder")
    encoder, first = lesson.encoder, cast(GestureHead, lesson.heads["shapes"])
    everyday = [encoded(encoder, take) for take in seen[RENDERED[-1]]]
    known = [take for pool in RENDERED[:-1] for take in seen[pool][::STARTER_STRIDE]]
    starter_steps = math.ceil(steps * STARTER_SHARE)
    rendered, traced = seen[INVENTIONS] + known, seen[TRACED_INVENTIONS]
    starter = train_starter(encoder, first, rendered, traced, everyday, starter_steps, folder / "starter", progress)
    write_kit(out, Kit(finder.finder, starter, everyday), [cast(GestureHead, lesson.heads["commands"]), first])


def save_models(lesson: BuiltInLesson, out: Path) -> None:
    for name, (_, *gestures) in LABELS.items():
        teaching = Teaching(gestures, adds=False)
        teaching.head = cast(GestureHead, lesson.heads[name])
        write_stream_model(
            out / f"{name}{SUFFIX}",
            StreamStep(lesson.encoder, [teaching]),
            dict.fromkeys(gestures, THRESHOLD),
            [gesture.label for gesture in vocabulary(name) if gesture.cycles],
            {gesture.label: gesture.ways for gesture in vocabulary(name)},
        )
