"""Its networks' shapes and schedules: to the letter, or so that they do well in minutes on a CPU."""

from collections.abc import Mapping
from typing import Literal

from pydantic import Field

from handflow.arrays import Floats
from handflow.motion.clip_inputs import ClipInput
from handflow.papers.settings import FAST, Settings
from handflow.terms import RecipeName

PAPER_SHARES = (0.8, 0.7, 0.6, 0.4, 0.3, 0.2)  # C3D's, in the six pairs that the paper tries.
PAPER_SHARE = 0.6
_PAPER_VARIETY = {"degrees": 20, "shift": 0.2, "shear": 0.2, "zoom": 0.2}


class C3DSettings(Settings, frozen=True):
    pixels: int = Field(default=112, ge=16, le=512)
    frames: int = Field(default=16, ge=2, le=256)
    input: Literal["rgb", "dis"] = "rgb"

    @property
    def inputs(self) -> dict[str, ClipInput]:
        return {"frames": ClipInput(kind=self.input, steps=self.frames, pixels=self.pixels, crop=self.crop)}


class TemplateSettings(Settings, frozen=True):
    pixels: int = Field(default=32, ge=16, le=512)
    template: Literal["trajectory", "directed", "ofmt", "mei", "mhi"] = "trajectory"

    @property
    def inputs(self) -> dict[str, ClipInput]:
        steps = 2 if self.template == "directed" else 1
        return {"template": ClipInput(kind=self.template, steps=steps, pixels=self.pixels, crop=self.crop)}


PARTS: dict[tuple[RecipeName, str], tuple[Settings, Mapping[str, object]]] = {
    (RecipeName.PAPER, "c3d"): (
        C3DSettings(),
        {"optimiser": "sgd", "rate": 1e-2, "drop_every": 25, "batch": 10, "epochs": 100},
    ),
    (RecipeName.PAPER, "ofmt-cnn"): (
        TemplateSettings(),
        {"optimiser": "sgd", "rate": 1e-2, "momentum": 0.9, "drop_every": 25, "batch": 32, "epochs": 50}
        | _PAPER_VARIETY,
    ),
    (RecipeName.FAST, "c3d"): (
        C3DSettings(pixels=16, input="dis", crop=0.2, norm=True),
        FAST
        | {"rate": 2e-3, "batch": 16, "epochs": 60, "most_clips": 14_000}
        | {"degrees": 10, "shift": 0.15, "zoom": 0.3, "jitter": 0.1},
    ),
    (RecipeName.FAST, "ofmt-cnn"): (
        TemplateSettings(template="directed", crop=0.2, norm=True),
        FAST | {"rate": 1e-3, "batch": 32, "epochs": 120, "most_clips": 60_000},
    ),
}


def fused_accuracies(c3d: Floats, template: Floats, truths: Floats) -> dict[float, float]:
    """For each of the paper's shares. Scores are clips x labels."""
    return {
        share: float(((share * c3d + (1 - share) * template).argmax(axis=1) == truths).mean()) for share in PAPER_SHARES
    }


def best_share(c3d: Floats, template: Floats, truths: Floats) -> float:
    """A tie goes to the share nearest the paper's own."""
    accuracies = fused_accuracies(c3d, template, truths)
    return max(accuracies, key=lambda share: (accuracies[share], -abs(share - PAPER_SHARE)))
