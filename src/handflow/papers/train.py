"""The steps of training a paper's network, from clips to a model file."""

import hashlib
import math
from collections.abc import Callable, Sequence
from functools import lru_cache, partial, reduce
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn

from handflow.arrays import Arrays, Image
from handflow.datasets.cache import TRAINING_CODE, Cache, code_digest, key_of
from handflow.datasets.survey import Checked
from handflow.errors import HandflowError
from handflow.papers.augmentation import augmented
from handflow.papers.c3d_ofmt.recipe import PAPER_SHARES, best_share
from handflow.papers.export import write_clip_model
from handflow.papers.mobilenet_lstm.recipe import TwoStreamSettings
from handflow.papers.network import ClipNetwork
from handflow.papers.novelty import Novelty
from handflow.papers.samples import Sampler
from handflow.papers.scorer import ClipScorer, build
from handflow.papers.settings import Part, Recipe
from handflow.papers.task import ClipTask
from handflow.terms import NONE, Architecture
from handflow.training.devices import has_gpu
from handflow.training.loop import fit, has_fast_bfloat16
from handflow.training.run import Outcome, TrainRun

FEWEST_STEPS_IN_A_ROUND = 40  # Of the fast recipe. Writing a checkpoint would take longer than a small dataset's epoch.
NOVELTY_CLIPS_A_CLASS = 40

Reader = Callable[[Checked, int], list[Image]]  # From a clip and the number of an epoch, or -1 for the clip as it is.


def train_paper(run: TrainRun, architecture: Architecture, recipe: Recipe, out: Path) -> Outcome:
    classes = [
        label
        for label in run.labels
        if label != NONE or any(each.clip.label == NONE for each in (*run.train_set, *run.val_set))
    ]
    if recipe.share is None and not run.val_set:
        raise HandflowError("searching for the share needs validation clips; give the dataset a val split")
    trained = [_train_part(run, part, classes) for part in recipe.parts]
    parts = [(part.network, network) for part, (network, _) in zip(recipe.parts, trained, strict=True)]
    inputs = {name: each for part in recipe.parts for name, each in part.network.inputs.items()}
    share, notes = recipe.share, []
    if NONE not in classes:
        notes.append("There are no none clips, so classify always names a gesture. watch ignores unfamiliar movement.")
    if run.distributed.is_main:
        if share is None:
            share = _searched_share(run, parts)
            notes.append(f"C3D's share of the scores is {share}, the best of {PAPER_SHARES} on the validation clips.")
        scorer = ClipScorer(parts, [share, 1 - share][: len(parts)], len(run.labels))
        if NONE not in classes:
            _fit_novelty(run, scorer, recipe, classes)
        lengths = [each.seconds for each in run.train_set if each.clip.label != NONE]
        described = {
            p.name: {"network": p.network.model_dump(), "schedule": p.schedule.model_dump()} for p in recipe.parts
        }
        settings = {"parts": described, "shares": scorer.shares, "classes": len(classes)}
        window = float(np.percentile(lengths, 95)) + 0.5
        write_clip_model(out, scorer, architecture, run.labels, inputs, window, settings)
    parameters = sum(each.numel() for _, network in parts for each in network.parameters())
    return Outcome(parameters, [measures for _, history in trained for measures in history], notes)


def _train_part(run: TrainRun, part: Part, classes: Sequence[str]) -> tuple[ClipNetwork, list[dict[str, float]]]:
    schedule, distributed, sampler = (
        part.schedule,
        run.distributed,
        Sampler(part.network.inputs, run.config.view.reverses_sides),
    )
    torch.manual_seed(run.config.seed)
    network = build(part.network, len(classes))
    train_set, val_set = (
        distributed.share(run.train_set) or run.train_set,
        distributed.share(run.val_set) or run.val_set,
    )
    for _ in run.each(f"Preparing clips for {part.name}", sampler.prepare, [*train_set, *val_set]):
        pass
    if isinstance(part.network, TwoStreamSettings) and part.network.min_max:
        _fit_ranges(run, network, sampler, train_set)
    frozen = isinstance(part.network, TwoStreamSettings) and part.network.frozen
    read: Reader = (
        _frozen_maps(run, part, network, sampler, train_set) if frozen else lambda clip, _: sampler.read(clip)
    )

    size = math.ceil(schedule.batch / distributed.size)
    # Batch norm needs full batches, so the last one of an epoch is made up with clips from the first.
    epoch_steps = math.ceil(len(run.train_set) / distributed.size / size)
    epochs = schedule.epochs_for(len(run.train_set))
    order = lru_cache(1)(
        lambda epoch: np.random.default_rng([run.config.seed, distributed.rank, epoch]).permutation(len(train_set))
    )

    def batch(clips: Sequence[Checked], epoch: int) -> list[Tensor]:
        columns = zip(*(read(each, epoch) for each in clips), strict=True)
        labels = torch.tensor([classes.index(each.clip.label) for each in clips])
        return [*(torch.from_numpy(np.stack(column)) for column in columns), labels]

    def seen_batch(number: int) -> list[Tensor]:
        epoch, row = divmod(number, epoch_steps)
        return batch(
            [train_set[each] for each in order(epoch).take(range(row * size, (row + 1) * size), mode="wrap").tolist()],
            epoch,
        )

    checks = math.ceil(len(run.val_set) / distributed.size / size)

    def unseen_batch(number: int) -> list[Tensor]:
        return batch(val_set[number * size : (number + 1) * size] or val_set[:1], -1)

    vary = None if frozen else partial(augmented, inputs=sampler.inputs, schedule=schedule)
    learner = nn.Sequential(network.get_submodule("sequencer"), network.classifier) if frozen else network
    task = ClipTask(learner, schedule, vary, epoch_steps, epochs * epoch_steps)
    in_a_round = epoch_steps * (math.ceil(FEWEST_STEPS_IN_A_ROUND / epoch_steps) if schedule.most_clips else 1)
    fit(task, seen_batch, epochs * epoch_steps, in_a_round, unseen_batch, checks, run.folder / part.name, run.progress)
    history = [
        measures | {"epoch": min(epochs, count * in_a_round / epoch_steps)}
        for count, measures in enumerate(task.history, 1)
    ]
    return network.cpu().eval(), history


def _fit_ranges(run: TrainRun, network: Any, sampler: Sampler, clips: Sequence[Checked]) -> None:
    """For Eq. 1. Each input's least and greatest picture stand for all that have been seen."""

    def extremes(*pictures: Image) -> Image:
        joined = np.concatenate(pictures)
        return np.stack([joined.min(axis=0), joined.max(axis=0)])

    own = reduce(lambda some, more: list(map(extremes, some, more, strict=False)), map(sampler.read, clips))
    for scaler, *shares in zip(network.scalers, *run.distributed.gather(own), strict=True):
        scaler.lowest, scaler.highest = map(torch.tensor, extremes(*shares).astype(np.float32))


@torch.no_grad()
def _fit_novelty(run: TrainRun, scorer: ClipScorer, recipe: Recipe, classes: Sequence[str]) -> None:
    samplers = [Sampler(part.network.inputs, run.config.view.reverses_sides) for part in recipe.parts]
    by_class = [[each for each in run.train_set if each.clip.label == label] for label in classes]
    clips = [each for own in by_class for each in own[:: math.ceil(len(own) / NOVELTY_CLIPS_A_CLASS)]]
    rows = []
    for clip in clips:
        rows.append(scorer.features(*(torch.from_numpy(each) for sampler in samplers for each in sampler.read(clip))))
        run.progress("Measuring what is familiar", len(rows), len(clips), "")
    truths = torch.tensor([classes.index(each.clip.label) for each in clips])
    for novelty, features in zip(scorer.novelties, zip(*rows, strict=True), strict=True):
        cast(Novelty, novelty).fit(torch.cat(features), truths)


def _frozen_maps(run: TrainRun, part: Part, network: Any, sampler: Sampler, train_set: Sequence[Checked]) -> Reader:
    """Frozen backbones see each clip in a few variations, once, and the cache keeps their maps."""
    schedule, device = part.schedule, "cuda" if has_gpu() else "cpu"
    fixed = (*network.spatial.state_dict().values(), *network.scalers.buffers())
    weights = hashlib.sha256(b"".join(each.numpy().tobytes() for each in fixed))
    shape = part.network.model_dump(include={"flow_depth", "min_max", "stage", "grid", "focus"})
    variety = schedule.model_dump(include={"degrees", "shift", "shear", "zoom", "jitter", "mixed_precision"})
    count = schedule.variations_for(len(run.train_set))

    @torch.no_grad()
    def describe(clip: Checked, number: int) -> Arrays:
        inputs = [torch.from_numpy(each)[None].float() for each in sampler.read(clip)]
        if number:
            inputs = augmented(
                inputs, sampler.inputs, schedule, torch.Generator().manual_seed(int(clip.key[:8], 16) + number)
            )
        network.spatial.eval(), network.temporal.eval()
        with torch.autocast(device, torch.bfloat16, schedule.mixed_precision and has_fast_bfloat16()):
            return {"maps": network.describe(*(each.to(device) for each in inputs))[0].half().cpu().numpy()}

    def read(clip: Checked, epoch: int) -> list[Image]:
        number = 0 if epoch < 0 else (epoch + int(clip.key[:4], 16)) % count
        key = key_of(sampler.key(clip), code_digest(TRAINING_CODE), weights.hexdigest(), shape, variety, number)
        return [Cache().fetch(key, partial(describe, clip, number))["maps"]]

    network.to(device, memory_format=torch.channels_last)
    for done, clip in enumerate(train_set, 1):
        for epoch in range(count):
            read(clip, epoch)
        run.progress("Running the backbones", done, len(train_set), "")
    for clip in run.distributed.share(run.val_set):
        read(clip, -1)
    return read


@torch.no_grad()
def _searched_share(run: TrainRun, parts: Sequence[tuple[Any, ClipNetwork]]) -> float:
    scores = []
    for settings, network in parts:
        scorer = ClipScorer([(settings, network)], [1], len(run.labels))
        read = Sampler(settings.inputs, run.config.view.reverses_sides).read
        scores.append(np.array([scorer(*map(torch.from_numpy, read(each)))[0].numpy() for each in run.val_set]))
    return best_share(scores[0], scores[1], np.array([run.labels.index(each.clip.label) for each in run.val_set]))
