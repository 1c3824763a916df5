"""A dataset too large to keep as templates trains a head of its own, and a linear probe on the backbone."""

import math
from collections.abc import Sequence
from functools import lru_cache, partial
from itertools import batched
from pathlib import Path

import numpy as np
import torch

from handflow.arrays import Floats, unit
from handflow.datasets.survey import Checked
from handflow.networks.appearance import LinearProbe
from handflow.networks.step import Recogniser, StreamStep
from handflow.runtime.model_file import MOTION, read_model_file
from handflow.simulate.rng import Rng
from handflow.teaching.examples import stored_file
from handflow.training.backbones import backbone_graph
from handflow.training.export import read_stream_step, write_stream_model
from handflow.training.heads.assets import read_assets
from handflow.training.heads.batches import HELD_OUT, Piece, Source, batch_of, piece_of, source_of
from handflow.training.heads.calibration import thresholds
from handflow.training.heads.sequences import described_clip, encoded_clip
from handflow.training.heads.task import HeadConfig, HeadTask
from handflow.training.loop import Batches, fit
from handflow.training.run import Outcome, TrainRun

FEWEST_STEPS, FEWEST_ROUNDS, ROWS = 400, 3, 16
STEPS_FOR_A_CLIP = 0.4  # A batch holds about 30 clips, so a dataset is gone through about a dozen times.
EVERYDAY_WEIGHT, NONE_WEIGHT = 0.2, 0.25  # Beside the gestures' clips.
RIDGE, CENTRING_CLIPS, FAMILIAR_SCORE, MOTION_DOUBT = 0.1, 200, 0.12, 0.5


def fine_tune(run: TrainRun, by_appearance: bool, out: Path) -> Outcome:
    assets, config = read_assets(), run.config
    train, val = run.distributed.share(run.train_set), run.distributed.share(run.val_set)
    for _ in run.each("Reading clips", partial(encoded_clip, config.view), [*train, *val]):
        pass

    @lru_cache(maxsize=1000)  # The rest are read from the cache on disk.
    def piece(example: Checked) -> Piece:
        return piece_of(encoded_clip(config.view, example, run.labels.index(example.clip.label)))

    def batches(clips: Sequence[Checked], held_out: bool) -> Batches:
        """Gestures are drawn equally often."""
        nones, *classes = ([each for each in clips if each.clip.label == label] for label in run.labels)
        gestures = list(filter(None, classes))

        def draw(groups: list[list[Checked]], rng: Rng) -> Piece:
            return piece(rng.pick(rng.pick(groups)))

        sources: list[Source] = [
            (bool(gestures), partial(draw, gestures)),
            (NONE_WEIGHT * bool(nones), partial(draw, [nones])),
            source_of(EVERYDAY_WEIGHT, assets.everyday, held_out),
        ]
        return partial(
            batch_of, [sources], [math.ceil(ROWS / run.distributed.size)], (config.seed, run.distributed.rank, held_out)
        )

    steps = config.steps or max(FEWEST_STEPS, int(STEPS_FOR_A_CLIP * len(run.train_set)))
    torch.manual_seed(config.seed)
    recogniser = Recogniser(run.labels[1:])
    look = backbone_graph(config.backbone) if by_appearance else None
    if look:
        recogniser.readout = _fitted_probe(run, stored_file(look[1]))
    task = HeadTask(recogniser.head, assets.head, steps, HeadConfig(rate=3e-3, due_weight=2.5))
    in_a_round, checks = min(1000, math.ceil(steps / FEWEST_ROUNDS)), min(60, 8 + len(run.val_set) // 30)
    fit(task, batches(train, False), steps, in_a_round, batches(val, True), checks, run.folder, run.progress)
    step = StreamStep(read_stream_step(read_model_file(MOTION)).encoder, recogniser)
    if run.distributed.is_main:
        levels = dict(zip(run.labels[1:], thresholds(recogniser.head, assets.everyday[::HELD_OUT]), strict=True))
        write_stream_model(out, step, levels, (), {}, look)
    means = f"It tells the gestures apart by how the hand {'looks and ' * by_appearance}moves."
    return Outcome(sum(each.numel() for each in step.state_dict().values()), task.history, [means])


def _fitted_probe(run: TrainRun, look: Path) -> LinearProbe:
    """A ridge regression. Only sums are kept, so memory does not grow with the number of clips."""
    describe, clips = partial(described_clip, run.config.view, look), run.distributed.share(run.train_set)
    sample = run.train_set[:: math.ceil(len(run.train_set) / CENTRING_CLIPS)]
    centre: Floats = np.mean(list(run.each("Looking at hands", describe, sample)), axis=(0, 1))
    counts = np.bincount([run.labels.index(each.clip.label) for each in run.train_set], minlength=len(run.labels))
    products, sums = torch.zeros(len(centre), len(centre)), torch.zeros(len(centre), len(run.labels))
    for chunk in batched(zip(run.each("Learning hand shapes", describe, clips), clips, strict=True), 200, strict=False):
        rows = torch.from_numpy(unit(np.concatenate([descriptions for descriptions, _ in chunk]) - centre))
        labels = [run.labels.index(example.clip.label) for descriptions, example in chunk for _ in descriptions]
        # Every class counts alike.
        weighted = rows.T * torch.tensor(np.median(counts[1:]) / counts[labels] * len(chunk) / len(rows)).float()
        products.addmm_(weighted, rows)
        sums.index_add_(1, torch.tensor(labels), weighted)
    products, sums = run.distributed.total(products), run.distributed.total(sums)
    products.diagonal().add_(RIDGE)
    probe = LinearProbe(len(centre), len(run.labels) - 1)
    probe.centre.copy_(torch.from_numpy(centre))
    probe.weights.copy_(torch.cholesky_solve(sums[:, 1:], torch.linalg.cholesky(products)))
    probe.familiar.fill_(FAMILIAR_SCORE)
    probe.motion_doubt.fill_(MOTION_DOUBT)
    return probe
