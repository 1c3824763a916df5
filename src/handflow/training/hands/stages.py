"""The stages of the recipe. Each leaves its result in the work folder, and is skipped once that is there."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import torch
from torch import nn

from handflow.arrays import Arrays, Image
from handflow.files import replacing
from handflow.networks.event_head import LAYERS, MEMORY
from handflow.runtime.graph import SIGNATURES
from handflow.runtime.hands.detections import CROP_PIXELS, HEIGHT, MOST_HANDS, WIDTH
from handflow.runtime.hands.tracks import OBSERVED
from handflow.runtime.model import load
from handflow.runtime.model_file import Manifest, write_model_file
from handflow.simulate.rigged.photos import Photos
from handflow.simulate.rigged.rig import build_rig
from handflow.terms import Progress
from handflow.training.export import graph_of
from handflow.training.hands.config import Recipe, Training
from handflow.training.hands.crops import unvaried
from handflow.training.hands.sequences import traced_sequences
from handflow.training.hands.shards import Maker, make_shards, read_shard
from handflow.training.hands.sources import Sources
from handflow.training.hands.tasks import DetectorTask, EventTask, OnDeviceTask, PoseTask, SteadyHandTask, Tensors
from handflow.training.loop import fit
from handflow.training.quantising import quantised

STEPS_IN_A_ROUND, RANGE_SAMPLES = 500, 120


class Stages:
    def __init__(self, recipe: Recipe, photos: Photos, work: Path, progress: Progress) -> None:
        self.recipe, self._work, self._progress = recipe, work, progress
        self.sources = Sources(work / "rig.npz", work / "detector.onnx", photos)
        if not self.sources.rig.exists():
            build_rig().write(self.sources.rig)

    def pairs(self) -> list[list[Path]]:
        recipe, sources = self.recipe, self.sources
        return [
            self.shards("rendered-pairs", sources.rendered_pairs, recipe.pair_scenes, 100),
            self.shards("photo-pairs", sources.photo_pairs, recipe.photo_pairs, 500),
        ]

    def crops(self) -> list[list[Path]]:
        recipe, sources = self.recipe, self.sources
        self.detector()
        return [
            self.shards("rendered-crops", sources.rendered_crops, recipe.crop_scenes, 100),
            self.shards("photo-crops", sources.photo_crops, recipe.photo_crops, 500),
        ]

    def traced(self) -> list[Path]:
        return self.shards("traced-commands", traced_sequences, self.recipe.traced_scenes, 250)

    def tracks(self) -> list[Path]:
        self.detector()
        return self.shards("rendered-tracks", self.sources.rendered_sequences, self.recipe.rendered_scenes, 25)

    def false_scores(self, manifest: Manifest, graphs: Mapping[str, bytes]) -> list[Path]:
        write_model_file(trial := self._work / "trial.handflow", manifest, graphs)
        make = partial(self.sources.false_scores, load(trial))
        return self.shards("false-scores", make, self.recipe.held_out_scenes, 10)

    def held_out_crops(self) -> list[Path]:
        return self.shards("held-out-crops", self.sources.rendered_crops, self.recipe.held_out_crop_scenes, 25)

    def detector(self) -> bytes:
        if not self.sources.detector.exists():
            sets = self.pairs()
            network = self._fitted("detector", DetectorTask, sets, self.recipe.detector).network
            graph = graph_of(network, [torch.zeros(2, HEIGHT, WIDTH, 3, dtype=torch.uint8)], *SIGNATURES["detector"])
            self._keep("detector", quantised(graph, [{"pictures": each} for each in _samples(sets)]))
        return self.sources.detector.read_bytes()

    def classifier(self) -> bytes:
        if not (path := self._work / "classifier.onnx").exists():
            sets = self.crops()
            network = self._fitted("classifier", PoseTask, sets, self.recipe.poses).network
            graph = graph_of(
                network, [torch.zeros(CROP_PIXELS, CROP_PIXELS, 3, dtype=torch.uint8)], *SIGNATURES["classifier"]
            )
            samples: list[Arrays] = [{"crop": unvaried(each)} for each in _samples(sets)]
            self._keep("classifier", quantised(graph, samples))
        return path.read_bytes()

    def first_head(self) -> nn.Module:
        return self._fitted("first-head", EventTask, [self.traced()] * 2, self.recipe.first_head).network

    def head(self) -> bytes:
        if not (path := self._work / "head.onnx").exists():
            start, traced = self.first_head(), self.traced()
            # A detector that has hardly been trained finds no hands.
            sets = [[shard for shard in self.tracks() if len(read_shard(shard)["targets"])] or traced, traced]
            network = self._fitted("head", SteadyHandTask, sets, self.recipe.head, start).network
            example = [torch.zeros(MOST_HANDS, OBSERVED), torch.zeros(LAYERS, MOST_HANDS, MEMORY)]
            self._keep("head", graph_of(network, example, *SIGNATURES["head"]))
        return path.read_bytes()

    def shards(self, name: str, make: Maker, count: int, in_a_shard: int) -> list[Path]:
        return make_shards(self._work / name, make, count, in_a_shard, self.recipe.seed, self._progress)

    def _fitted[T: OnDeviceTask](
        self,
        name: str,
        kind: type[T],
        sets: Sequence[Sequence[Path]],
        training: Training,
        start: nn.Module | None = None,
    ) -> T:
        torch.manual_seed(self.recipe.seed)
        torch.set_float32_matmul_precision("high")
        torch.backends.cudnn.benchmark = True
        first, second = map(_on_device, sets)
        task = kind(first, second, training)
        if start:
            task.network.load_state_dict(start.state_dict())
        fit(task, _number, training.steps, STEPS_IN_A_ROUND, _number, 0, self._work / name, self._progress)
        return task

    def _keep(self, name: str, graph: bytes) -> None:
        with replacing(self._work / f"{name}.onnx", durable=True) as draft:
            draft.write_bytes(graph)


def _number(number: int) -> int:
    """A task draws its own batches."""
    return number


def _on_device(shards: Sequence[Path]) -> Tensors:
    device = "cuda" if torch.cuda.is_available() else "cpu"

    def moved(path: Path) -> Tensors:
        return {name: torch.from_numpy(values).to(device) for name, values in read_shard(path).items()}

    with ThreadPoolExecutor() as threads:
        parts = list(threads.map(moved, shards))
    tensors = {name: torch.cat([part[name] for part in parts]) for name in parts[0]}
    del parts
    torch.cuda.empty_cache()
    return tensors


def _samples(sets: Sequence[Sequence[Path]]) -> list[Image]:
    """To show the range of values that 8 bits must cover."""
    pictures = [read_shard(shards[0])["pictures"] for shards in sets]
    return [picture for each in pictures for picture in each[:: max(1, len(each) // RANGE_SAMPLES)]]
