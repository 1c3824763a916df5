"""What a recipe is made of. It is checked before torch is loaded."""

from dataclasses import dataclass
from typing import Literal

import pydantic
from pydantic import Field

from handflow.motion.clip_inputs import ClipInput

# The start of every `fast` schedule.
FAST = {
    "optimiser": "adamw",
    "smoothing": 0.1,
    "mixed_precision": True,
    "degrees": 12,
    "shift": 0.1,
    "shear": 8.6,
    "zoom": 0.2,
}


class Settings(pydantic.BaseModel, frozen=True, extra="forbid"):
    """A network's shape. Each default is its paper's."""

    pixels: int = Field(ge=16, le=512)
    crop: float = Field(default=0, ge=0, le=1)  # As for ClipInput.
    norm: bool = False  # Batch norm, which folds into the weights on export.

    @property
    def inputs(self) -> dict[str, ClipInput]:
        raise NotImplementedError


class Schedule(pydantic.BaseModel, frozen=True, extra="forbid"):
    optimiser: Literal["sgd", "adam", "adamw"]  # AdamW's rate rises and falls; the others' drop in steps.
    rate: float = Field(gt=0, lt=10)
    momentum: float = Field(default=0, ge=0, lt=1)  # Of SGD.
    drop_every: int = Field(default=0, ge=0)  # Epochs between tenfold drops of the rate.
    batch: int = Field(ge=1)
    epochs: int = Field(ge=1)
    most_clips: int = Field(default=0, ge=0)  # Fewer epochs are run if they would go through more clips than this.
    keep: Literal["last", "best"] = "last"  # By accuracy on validation clips.
    smoothing: float = Field(default=0, ge=0, lt=1)  # Of the labels.
    mixed_precision: bool = False
    variations: int = Field(default=8, ge=1)  # Of each clip, for a frozen backbone, whose maps are computed once.
    degrees: float = Field(default=0, ge=0, le=45)
    shift: float = Field(default=0, ge=0, le=0.5)
    shear: float = Field(default=0, ge=0, le=30)  # In degrees.
    zoom: float = Field(default=0, ge=0, le=0.5)
    jitter: float = Field(default=0, ge=0, le=0.3)  # Of each end of the clip in time.

    def epochs_for(self, clips: int) -> int:
        return min(self.epochs, max(5, self.most_clips // clips)) if self.most_clips else self.epochs

    def variations_for(self, clips: int) -> int:
        return min(self.variations, max(1, 4000 // clips))


@dataclass(frozen=True)
class Part:
    """One network, trained by itself."""

    name: str
    network: Settings
    schedule: Schedule


@dataclass(frozen=True)
class Recipe:
    parts: tuple[Part, ...]
    share: float | None = 1.0  # Of the first part in the fused scores. None is searched for.

    @property
    def needs_validation(self) -> bool:
        return self.share is None or any(part.schedule.keep == "best" for part in self.parts)
