"""The makers of each kind of data, in a form that can be sent to a worker."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from handflow.arrays import Arrays
from handflow.runtime.graph import Graph
from handflow.runtime.model import Model
from handflow.simulate.chance import Chance
from handflow.simulate.rigged.photos import Photos
from handflow.simulate.rigged.renderer import renderer_of
from handflow.training.hands import calibration, crops, photo_pairs, rendered_pairs, sequences


@dataclass(frozen=True)
class Sources:
    rig: Path
    detector: Path
    photos: Photos

    def rendered_pairs(self, chance: Chance) -> Arrays:
        return rendered_pairs.rendered_pairs(renderer_of(self.rig, self.photos), chance)

    def photo_pairs(self, chance: Chance) -> Arrays:
        return photo_pairs.photo_pair(self.photos, chance)

    def rendered_crops(self, chance: Chance) -> Arrays:
        return crops.rendered_crops(renderer_of(self.rig, self.photos), chance)

    def photo_crops(self, chance: Chance) -> Arrays:
        return crops.photo_crops(self.photos, _opened(self.detector), chance)

    def rendered_sequences(self, chance: Chance) -> Arrays:
        return sequences.rendered_sequences(renderer_of(self.rig, self.photos), _opened(self.detector), chance)

    def false_scores(self, model: Model, chance: Chance) -> Arrays:
        return calibration.false_scores(renderer_of(self.rig, self.photos), model, chance)


@cache
def _opened(path: Path) -> Graph:
    return Graph(path.read_bytes())
