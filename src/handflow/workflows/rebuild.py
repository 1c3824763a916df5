"""Train the motion stream, `shapes` and `digits`, from nothing but the 2D simulator."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import cast

import torch

from handflow.datasets.cache import code_digest
from handflow.networks.step import Recogniser, StreamStep
from handflow.networks.stream import GestureHead
from handflow.parallel import in_processes
from handflow.runtime.model_file import MOTION, SUFFIX
from handflow.simulate.corpus import SceneSequence, Shard
from handflow.simulate.gestures import vocabulary
from handflow.simulate.invention import INVENTED
from handflow.simulate.repertoire import EVERYDAY
from handflow.terms import NONE, VOCABULARIES, Progress
from handflow.training.batches import Groups, Pool
from handflow.training.built_in import MotionTask
from handflow.training.export import write_stream_model
from handflow.training.heads.assets import Assets, SegmenterTask, read_assets, write_assets
from handflow.training.heads.pretrained_head import pretrain_head
from handflow.training.heads.stroke_graphs import write_stroke_graphs
from handflow.training.heads.task import HeadConfig
from handflow.training.heads.trainer import HeadTrainer, encoded, numbered
from handflow.training.loop import fit
from handflow.training.task import Task

# How many takes of each kind a batch has. Invented gestures teach the encoder alone, in scenes that may be tilted.
RENDERED = {"commands": 14, "shapes": 8, "digits": 5, EVERYDAY: 9, INVENTED: 4}
TRACED = {"shapes": 24, "digits": 36}
SEGMENTER = {INVENTED: 8, "commands": 3}
TRACED_REUSE = 2  # Traced takes are varied on every use, so fewer are needed.
TRACED_INVENTIONS, MOST_FOR_A_HEAD = 24, 16_000
LATER_SHARES = (
    1 / 8,
    1 / 4,
    1 / 50,
)  # Of the models' steps: for the segmenter, the pretrained head, and loosening a head.
# Real paths are more bent than rendered ones. `commands` is left strict, since it runs unattended.
LOOSELY = {
    "shapes": HeadConfig(rate=1e-3, bend=0.2, none_weight=2, everyday_share=0.15, strangeness=0.7),
    "digits": HeadConfig(rate=1e-3, bend=0.25, none_weight=0.3, due_weight=2.5, everyday_share=0.2),
}
SHARDS = 20  # Of each kind. Each is a file that stays open.
STEPS_IN_A_ROUND = 1000
THRESHOLD = 0.7
COMMAND_THRESHOLDS = {
    # Real life has more movements like these than the simulator has.
    **dict.fromkeys(("swipe_left", "swipe_right", "swipe_down", "circle_cw", "circle_ccw"), 0.83),
    # The network is less sure of these, and real everyday motion scores next to nothing for them.
    **{"wave": 0.6, "push": 0.5, "pull": 0.5},
}
LABELS = {name: (NONE, *(gesture.label for gesture in vocabulary(name))) for name in VOCABULARIES}

SceneSequences = dict[tuple[str, bool], list[SceneSequence]]  # By subject, and whether they are traced.


def rebuild(out: Path, work: Path, scenes: int, steps: int, batch: int, seed: int, progress: Progress) -> None:
    """Rendered shards and checkpoints are kept in `work`, so a run that is stopped goes on where it was.

    `batch` multiplies the takes in a batch.
    """
    work /= code_digest(("motion", "simulate"))[:12]
    train_set, val_set = _corpus(work, max(scenes, 2 * batch * sum(RENDERED.values())), seed, progress)
    folder = work / f"run-{seed}-{scenes}-{steps}-{batch}-{code_digest(('networks', 'training'))[:12]}"

    def learn(task: Task, pools: Sequence[Pool], steps: int, name: str) -> None:
        groups, val_groups = (
            Groups({pool: takes[pool.kind] for pool in pools}, LABELS) for takes in (train_set, val_set)
        )
        checks = min(len(val_set[pool.kind]) // pool.size for pool in pools)
        fit(task, groups, steps, STEPS_IN_A_ROUND, val_groups, checks, folder / name, progress)

    torch.manual_seed(seed)
    task = MotionTask(LABELS, steps)
    learn(task, [*_pools(RENDERED, batch), *_pools(TRACED, batch, traced=True)], steps, "models")
    segmenter_steps, pretrained_steps, loosening_steps = (math.ceil(steps * share) for share in LATER_SHARES)
    segmenter = SegmenterTask(_rounded(task.encoder), segmenter_steps)
    learn(segmenter, _pools(SEGMENTER, batch), segmenter_steps, "segmenter")

    commands, shapes = (cast(GestureHead, task.heads[name]) for name in ("commands", "shapes"))
    some = {kind: takes[:MOST_FOR_A_HEAD] for kind, takes in train_set.items()}
    trainer = HeadTrainer(task.encoder, encoded(task.encoder, some[EVERYDAY, False]), batch, folder, progress)
    invented = some[INVENTED, False]
    # The pretrained head sees fewer scenes of the built-in gestures, so as not to favour them.
    known = [take for name in VOCABULARIES for take in train_set[name, False][: len(invented) // 2]]
    pretrained = pretrain_head(trainer, shapes, invented + known, some[INVENTED, True], pretrained_steps)
    write_assets(out, Assets(segmenter.segmenter, pretrained, list(trainer.everyday)), [commands, shapes])
    write_stroke_graphs(out, task.encoder, read_assets(out))

    for name, config in LOOSELY.items():
        head = cast(GestureHead, task.heads[name])
        rendered, traced = (numbered(some[name, traced], LABELS[name]) for traced in (False, True))
        trainer.train(name, head, head, (rendered, traced), loosening_steps, config)
    save_models(task, out)


def _rounded[Network: torch.nn.Module](network: Network) -> Network:
    """In place, to bfloat16's precision. No accuracy is lost, and the files compress better."""
    return network.bfloat16().float()


def _pools(sizes: Mapping[str, int], times: int = 1, traced: bool = False) -> list[Pool]:
    return [Pool(subject, size * times, traced) for subject, size in sizes.items()]


def _corpus(work: Path, scenes: int, seed: int, progress: Progress) -> tuple[SceneSequences, SceneSequences]:
    """The takes to train on, and the first shard of each kind, which is only for checking."""
    batches = math.ceil(scenes / sum(RENDERED.values()))
    per_shard = max(math.ceil(batches / SHARDS), min(batches, 20))
    shards = {
        pool.kind: [
            Shard(work, pool.subject, seed, index, pool.size * per_shard, pool.traced)
            for index in range(1 + math.ceil(batches / per_shard / (TRACED_REUSE if pool.traced else 1)))
        ]
        for pool in (*_pools(RENDERED), *_pools(TRACED | {INVENTED: TRACED_INVENTIONS}, traced=True))
    }
    every = [shard for each in shards.values() for shard in each]
    for done, _ in enumerate(in_processes(Shard.write, every), 1):
        progress("Rendering", done, len(every), "")
    train_set = {kind: [take for shard in each[1:] for take in shard.read()] for kind, each in shards.items()}
    return train_set, {kind: list(each[0].read()) for kind, each in shards.items()}


def save_models(task: MotionTask, out: Path) -> None:
    _rounded(task.heads)
    for name, (_, *gestures) in LABELS.items():
        recogniser = Recogniser(gestures)
        recogniser.head = cast(GestureHead, task.heads[name])
        write_stream_model(
            out / (MOTION.name if name == "commands" else f"{name}{SUFFIX}"),
            StreamStep(task.encoder, recogniser),
            dict.fromkeys(gestures, THRESHOLD) | (COMMAND_THRESHOLDS if name == "commands" else {}),
            [gesture.label for gesture in vocabulary(name) if gesture.cycles],
            {gesture.label: gesture.ways for gesture in vocabulary(name) if gesture.ways},
        )
