"""The shapes of the papers' networks. Each default is the paper's. They are checked before torch is loaded."""

from typing import Literal

import pydantic
from pydantic import Field

from handflow.motion.clip_inputs import ClipInput

DEFAULT_BACKBONE = "mobilenetv2_100.ra_in1k"


class Settings(pydantic.BaseModel, frozen=True, extra="forbid"):
    pixels: int = Field(ge=16, le=512)
    crop: float = Field(default=0, ge=0, le=1)  # As for ClipInput.
    norm: bool = False  # Batch norm, which folds into the weights on export.

    @property
    def inputs(self) -> dict[str, ClipInput]:
        raise NotImplementedError


class C3DSettings(Settings, frozen=True):
    pixels: int = Field(default=112, ge=16, le=512)
    frames: int = Field(default=16, ge=2, le=256)
    input: Literal["rgb", "dis"] = "rgb"

    @property
    def inputs(self) -> dict[str, ClipInput]:
        return {"frames": ClipInput(kind=self.input, steps=self.frames, pixels=self.pixels, crop=self.crop)}


class TemplateSettings(Settings, frozen=True):
    pixels: int = Field(default=64, ge=16, le=512)
    template: Literal["ofmt", "mei", "mhi"] = "ofmt"

    @property
    def inputs(self) -> dict[str, ClipInput]:
        return {"template": ClipInput(kind=self.template, pixels=self.pixels, crop=self.crop)}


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
