"""The settings of a pointer, a slider and a dial. Lengths are in palms, so that distance does not matter."""

import math
import numbers
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

from handflow.errors import HandflowError

AXES = {"vertical": -1j, "horizontal": 1 + 0j}  # The way that increases, as x + iy with y down.


@dataclass(frozen=True, kw_only=True)
class Pointer:
    """It follows the highest hand, and is pressed while that holds the `pose`. It crosses a screen in `reach` palms."""

    name: ClassVar[str] = "pointer"
    pose: str | None = "fist"
    reach: float = 5

    def __post_init__(self) -> None:
        _check_positive(reach=self.reach)


@dataclass(frozen=True)
class Adjuster:
    """A value from `low` to `high`, which moves by whole `step`s and is reported at most `rate` times a second."""

    name: str
    _: KW_ONLY
    low: float = 0
    high: float = 100
    start: float | None = None  # By default, the step nearest the middle.
    step: float = 5
    rate: float = 10

    def __post_init__(self) -> None:
        if not (isinstance(self.name, str) and self.name):
            raise HandflowError(f"a control's name must be text, not {self.name!r}")
        if not (_is_number(self.low) and _is_number(self.high) and self.low < self.high):
            raise HandflowError("low and high: give two numbers, with low the smaller")
        if self.start is not None and not (_is_number(self.start) and self.low <= self.start <= self.high):
            raise HandflowError(f"start: give a number from {self.low:g} to {self.high:g}")
        _check_positive(step=self.step, rate=self.rate)
        if self.step > self.span:
            raise HandflowError(f"step: is {self.step:g}, which is more than from low to high")

    @property
    def span(self) -> float:
        return self.high - self.low


@dataclass(frozen=True, kw_only=True)
class Slider(Adjuster):
    """Hold the `pose`, and move up or to the right for more. From low to high is `reach` palms."""

    pose: str = "victory"
    axis: str = "vertical"
    reach: float = 4

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_positive(reach=self.reach)
        if not self.pose:
            raise HandflowError("pose: a slider needs one, or every movement would change it")
        if not (isinstance(self.axis, str) and self.axis in AXES):
            raise HandflowError(f"axis: choose from {', '.join(AXES)}")


@dataclass(frozen=True, kw_only=True)
class Dial(Adjuster):
    """Keep circling, clockwise for more. From low to high is `turns`. With no `pose`, the first turn only starts it."""

    pose: str | None = None
    turns: float = 4

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_positive(turns=self.turns)


Control = Pointer | Slider | Dial


def check_controls(controls: object, poses: Sequence[str]) -> None:
    """`poses` are those that the model knows."""
    if not (isinstance(controls, Sequence) and all(isinstance(each, Control) for each in controls)):
        raise HandflowError("controls must be a list, of a Pointer, Sliders and Dials")
    names = [each.name for each in controls]
    for control in controls:
        if names.count(control.name) > 1:
            raise HandflowError(f"{control.name}: two controls have this name")
        if control.pose and control.pose not in poses:
            advice = f"choose from {', '.join(poses)}" if poses else "add the model poses"
            raise HandflowError(f"{control.name}: unknown pose {control.pose}; {advice}")


def _check_positive(**settings: float) -> None:
    for name, value in settings.items():
        if not (_is_number(value) and value > 0):
            raise HandflowError(f"{name}: give a number above 0")


def _is_number(value: object) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool) and math.isfinite(value)
