"""Its networks' shapes and schedules: to the letter, or so that they do well in minutes on a CPU."""

from collections.abc import Mapping
from typing import Literal

from pydantic import Field

from handflow.motion.clip_inputs import ClipInput
from handflow.papers.settings import FAST, Settings
from handflow.terms import DEFAULT_BACKBONE, RecipeName


class TwoStreamSettings(Settings, frozen=True):
    pixels: int = Field(default=227, ge=32, le=512)
    frames: int = Field(default=32, ge=2, le=256)
    flow: Literal["tvl1", "dis"] = "tvl1"
    flow_depth: int = Field(default=5, ge=1, le=20)  # Flow fields in a stack.
    min_max: bool = True  # Otherwise pictures are normalised as the backbone's own training did.
    backbone: str = DEFAULT_BACKBONE
    stage: Literal["middle", "last"] = "last"
    frozen: bool = False
    grid: int = Field(default=4, ge=1, le=16)  # The side that maps are pooled to.
    focus: bool = False  # Weigh the maps by where the clip's flow is, before pooling them.
    fusion: Literal["sum", "max", "concat", "conv"] = "sum"
    memory: Literal["lstm", "convlstm"] = "lstm"
    dropout: float = Field(default=0, ge=0, lt=1)

    @property
    def inputs(self) -> dict[str, ClipInput]:
        kinds: dict[str, Literal["rgb", "tvl1", "dis"]] = {"frames": "rgb", "flow": self.flow}
        return {n: ClipInput(kind=k, steps=self.frames, pixels=self.pixels, crop=self.crop) for n, k in kinds.items()}


PARTS: dict[tuple[RecipeName, str], tuple[Settings, Mapping[str, object]]] = {
    (RecipeName.PAPER, "mobilenet-lstm"): (
        TwoStreamSettings(),
        {"optimiser": "adam", "rate": 1e-2, "batch": 16, "epochs": 50, "keep": "best", "degrees": 20, "zoom": 0.2},
    ),
    (RecipeName.FAST, "mobilenet-lstm"): (
        TwoStreamSettings(
            pixels=192,
            frames=8,
            crop=0.45,
            norm=True,
            flow="dis",
            flow_depth=1,
            min_max=False,
            stage="middle",
            frozen=True,
            grid=2,
            focus=True,
            dropout=0.3,
        ),
        FAST | {"rate": 1e-3, "batch": 32, "epochs": 60, "most_clips": 30_000, "jitter": 0.15},
    ),
}
