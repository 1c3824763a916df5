"""A clip's inputs, through the cache. This runs in worker processes, without torch."""

from collections.abc import Mapping
from dataclasses import dataclass

from handflow.arrays import Arrays, Image
from handflow.datasets.cache import Cache, key_of
from handflow.datasets.survey import Checked
from handflow.motion.clip_inputs import CLIP_INPUTS_NAME, ClipInput, read_clip


@dataclass(frozen=True)
class Sampler:
    inputs: Mapping[str, ClipInput]
    flip: bool

    def key(self, checked: Checked) -> str:
        return key_of(CLIP_INPUTS_NAME, checked.key, self.inputs, self.flip)

    def read(self, checked: Checked) -> list[Image]:
        def make() -> Arrays:
            return read_clip(checked.clip.frames(), self.inputs, self.flip)

        return list(Cache().fetch(self.key(checked), make).values())

    def prepare(self, checked: Checked) -> None:
        self.read(checked)
