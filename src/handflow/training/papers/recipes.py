"""How each of the papers' networks is trained: to the letter, or so that it does well in minutes on a CPU."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, TypeVar

import pydantic
from pydantic import Field

from handflow.arrays import Floats
from handflow.errors import HandflowError
from handflow.networks.settings import C3DSettings, Settings, TemplateSettings, TwoStreamSettings
from handflow.terms import Architecture, RecipeName

PAPER_SHARES = (0.8, 0.7, 0.6, 0.4, 0.3, 0.2)  # C3D's, in the six pairs that the paper tries.
PAPER_SHARE = 0.6
SEARCH = "search"

Fields = TypeVar("Fields", bound=pydantic.BaseModel)


class Schedule(pydantic.BaseModel, frozen=True, extra="forbid"):
    optimiser: Literal["sgd", "adam", "adamw"]  # AdamW's rate rises and falls; the others' drop in steps.
    rate: float = Field(gt=0, lt=10)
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
    shear: float = Field(default=0, ge=0, le=0.5)
    zoom: float = Field(default=0, ge=0, le=0.5)
    jitter: float = Field(default=0, ge=0, le=0.3)  # Of each end of the clip in time.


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


_PAPER_VARIETY = {"degrees": 20, "shift": 0.2, "shear": 0.2, "zoom": 0.2}
_FAST = {
    "optimiser": "adamw",
    "smoothing": 0.1,
    "mixed_precision": True,
    "degrees": 12,
    "shift": 0.1,
    "shear": 0.15,
    "zoom": 0.2,
}
_PARTS = {
    (RecipeName.PAPER, "c3d"): (
        C3DSettings(),
        {"optimiser": "sgd", "rate": 1e-2, "drop_every": 25, "batch": 10, "epochs": 100},
    ),
    (RecipeName.PAPER, "ofmt-cnn"): (
        TemplateSettings(),
        {"optimiser": "sgd", "rate": 1e-2, "drop_every": 25, "batch": 32, "epochs": 50, **_PAPER_VARIETY},
    ),
    (RecipeName.PAPER, "mobilenet-lstm"): (
        TwoStreamSettings(),
        {"optimiser": "adam", "rate": 1e-2, "batch": 16, "epochs": 50, "keep": "best", "degrees": 20, "zoom": 0.2},
    ),
    (RecipeName.FAST, "c3d"): (
        C3DSettings(pixels=16, input="dis", crop=0.2, norm=True),
        _FAST
        | {"rate": 2e-3, "batch": 16, "epochs": 60, "most_clips": 14_000}
        | {"degrees": 10, "shift": 0.15, "zoom": 0.3, "jitter": 0.1},
    ),
    (RecipeName.FAST, "ofmt-cnn"): (
        TemplateSettings(pixels=32, crop=0.2, norm=True),
        _FAST | {"rate": 1e-3, "batch": 32, "epochs": 120, "most_clips": 60_000},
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
        _FAST | {"rate": 1e-3, "batch": 32, "epochs": 60, "most_clips": 30_000, "jitter": 0.15},
    ),
}


def recipe_for(architecture: Architecture, name: RecipeName, changes: Mapping[str, str]) -> Recipe:
    """A change such as `epochs` goes to every part that has it, and one such as `c3d.epochs` to that part alone."""
    names = ("c3d", "ofmt-cnn") if architecture is Architecture.C3D_OFMT else (str(architecture),)
    used, parts = {"share"} if len(names) > 1 else set(), []

    def changed(fields: Fields, part: str) -> Fields:
        keys = {key: field for field in type(fields).model_fields for key in (field, f"{part}.{field}")}
        used.update(keys)
        try:
            return fields.model_validate(
                fields.model_dump() | {keys[key]: changes[key] for key in keys if key in changes}
            )
        except pydantic.ValidationError as error:
            raise HandflowError(f"--set {error.errors()[0]['loc'][0]}: {error.errors()[0]['msg']}") from error

    for part in names:
        network, schedule = _PARTS[name, part]
        parts.append(Part(part, changed(network, part), changed(Schedule.model_validate(schedule), part)))
    if unknown := sorted(set(changes) - used):
        known = ", ".join(sorted(key for key in used if "." not in key))
        raise HandflowError(f"{architecture} has no setting {', '.join(unknown)}; it has {known}")
    return Recipe(tuple(parts), _share(changes.get("share", str(PAPER_SHARE))) if len(parts) > 1 else 1.0)


def settings_of_part(recipe: Recipe, name: str, changes: Mapping[str, str]) -> dict[str, str]:
    """Those of the changes to a fused recipe that concern one part."""
    part = next(each for each in recipe.parts if each.name == name)
    fields = {*type(part.network).model_fields, *Schedule.model_fields}
    own = sorted((key for key in changes if key.removeprefix(f"{name}.") in fields), key=len)
    return {key.removeprefix(f"{name}."): changes[key] for key in own}


def _share(text: str) -> float | None:
    try:
        return None if text == SEARCH else pydantic.TypeAdapter(pydantic.confloat(ge=0, le=1)).validate_python(text)
    except pydantic.ValidationError:
        raise HandflowError(f"--set share: give a number from 0 to 1, or {SEARCH}") from None


def fused_accuracies(c3d: Floats, template: Floats, truths: Floats) -> dict[float, float]:
    """For each of the paper's shares. Scores are clips x labels."""
    return {
        share: float(((share * c3d + (1 - share) * template).argmax(axis=1) == truths).mean()) for share in PAPER_SHARES
    }


def best_share(c3d: Floats, template: Floats, truths: Floats) -> float:
    """A tie goes to the share nearest the paper's own."""
    accuracies = fused_accuracies(c3d, template, truths)
    return max(accuracies, key=lambda share: (accuracies[share], -abs(share - PAPER_SHARE)))
