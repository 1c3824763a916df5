"""The makers of each kind of data, in a form that can be sent to a worker."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from handflow.arrays import Arrays
from handflow.runtime.graph import Graph
from handflow.runtime.model import Model
from handflow.simulate.rigged.photos import Photos
from handflow.simulate.rigged.renderer import renderer_of
from handflow.simulate.rng import Rng
from handflow.training.hands import calibration, crops, photo_pairs, rendered_pairs, sequences


@dataclass(frozen=True)
class Sources:
    rig: Path
    detector: Path
    photos: Photos

    def rendered_pairs(self, rng: Rng) -> Arrays:
        return rendered_pairs.rendered_pairs(renderer_of(self.rig, self.photos), rng)

    def photo_pairs(self, rng: Rng) -> Arrays:
        return photo_pairs.photo_pair(self.photos, rng)

    def rendered_crops(self, rng: Rng) -> Arrays:
        return crops.rendered_crops(renderer_of(self.rig, self.photos), rng)

    def photo_crops(self, rng: Rng) -> Arrays:
        return crops.photo_crops(self.photos, _opened(self.detector), rng)

    def rendered_sequences(self, rng: Rng) -> Arrays:
        return sequences.rendered_sequences(renderer_of(self.rig, self.photos), _opened(self.detector), rng)

    def false_scores(self, model: Model, rng: Rng) -> Arrays:
        return calibration.false_scores(renderer_of(self.rig, self.photos), model, rng)


@cache
def _opened(path: Path) -> Graph:
    return Graph(path.read_bytes())
