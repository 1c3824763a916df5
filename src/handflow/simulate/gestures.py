"""The gestures, as data. Paths are as the performer sees them: x right, y down, at any scale."""

import cmath
from dataclasses import dataclass
from functools import cache
from importlib import resources

import numpy as np

from handflow.arrays import Floats
from handflow.errors import HandflowError
from handflow.simulate.camera import FACING_SHOTS, Shot
from handflow.terms import VOCABULARIES


@dataclass(frozen=True, eq=False)
class Gesture:
    label: str
    paths: tuple[Floats, ...]  # The ways that people draw it, all equally likely.
    size: tuple[float, float] = (0.3, 0.95)  # As a share of the space that is both in reach and in view.
    cycles: tuple[float, float] | None = None  # For a gesture that goes on: how many times round its path.
    straight: bool = False  # A swipe: it may run out of the picture, and the hand has to come back.
    waving: bool = False  # It goes to and fro, quickly, and the wrist does much of the work.
    recorded: bool = False  # The points are a person's own, evenly spaced in time, and are drawn undistorted.
    depth: int = 0  # 1 if the hand goes away from the body, and -1 if it comes in. Its path is then only a drift.

    @property
    def ways(self) -> list[Floats]:
        """Its paths in the picture without repeats, each drawn far enough to be recognised."""
        paths = {each.tobytes(): each for each in self.paths if not self.depth}.values()
        return [np.tile(each, (round(self.cycles[0]) if self.cycles else 1, 1)) for each in paths]

    @property
    def shots(self) -> tuple[Shot, ...]:
        """The facing shots in which it can be made out. From across a room, a hand that comes nearer hardly grows."""
        return FACING_SHOTS[:-1] if self.depth else FACING_SHOTS

    def undoes(self, other: Gesture) -> bool:
        """Whether the two are straight, and in opposite directions."""
        if self.depth or other.depth:
            return self.depth == -other.depth
        ours, theirs = (complex(*(each.paths[0][-1] - each.paths[0][0])) for each in (self, other))
        return self.straight and other.straight and abs(cmath.phase(-ours * theirs.conjugate())) < 0.5

    @property
    def drops(self) -> bool:
        """Whether it is a swipe downwards, after which nobody brings the hand back."""
        x, y = self.paths[0][-1] - self.paths[0][0]
        return self.straight and not self.depth and bool(y > 2 * abs(x))


def path(*pieces: tuple[float, float] | Floats) -> Floats:
    return np.vstack(pieces).astype(float)


def arc(x: float, y: float, radius: float, from_degrees: float, to_degrees: float) -> Floats:
    """Degrees run clockwise from the right, so -90 is the top."""
    angles = np.radians(np.linspace(from_degrees, to_degrees, 24))
    return np.stack([x + radius * np.cos(angles), y + radius * np.sin(angles)], axis=1)


def _swipe(label: str, x: int, y: int) -> Gesture:
    return Gesture(label, (path((0, 0), (x, y)),), size=(0.27, 1.0), straight=True)


def _loops(corners: Floats) -> tuple[Floats, ...]:
    """A closed figure from every corner, both ways round."""
    starts = [np.roll(way, shift, axis=0) for way in (corners, corners[::-1]) for shift in range(len(corners))]
    return tuple(path(start, start[:1]) for start in starts)


SWIPES = (
    _swipe("swipe_left", -1, 0),
    _swipe("swipe_right", 1, 0),
    _swipe("swipe_up", 0, -1),
    _swipe("swipe_down", 0, 1),
)
CIRCLES = (
    Gesture("circle_cw", (arc(0, 0, 1, 0, 360),), size=(0.17, 0.95), cycles=(0.95, 3.2)),
    Gesture("circle_ccw", (arc(0, 0, 1, 360, 0),), size=(0.17, 0.95), cycles=(0.95, 3.2)),
)
WAVE = Gesture(
    "wave",
    tuple(path(arc(0, 0, 1, -90 - tilt, -90 + tilt), arc(0, 0, 1, -90 + tilt, -90 - tilt)) for tilt in (8, 20, 35, 50)),
    size=(0.07, 0.62),
    cycles=(1.5, 4.5),
    waving=True,
)
THRUSTS = tuple(
    Gesture(label, SWIPES[0].paths, straight=True, depth=depth) for label, depth in (("push", 1), ("pull", -1))
)

_SQUARE = path((0, 0), (1, 0), (1, 1), (0, 1))
_STAR = path((-0.6, 0.8), (0, -1), (0.6, 0.8), (-0.95, -0.3), (0.95, -0.3))
_CROSS = path((0, 0), (1, 1), (0, 1), (1, 0))
FIGURES = (
    Gesture(
        "check",
        (
            path((0, 0.5), (0.35, 1), (1, 0)),
            path((0, 0.2), (0.4, 1), (1, 0)),
            path((0, 0), (0.5, 1), (1, 0)),
            path((0, 0.35), (0.25, 0.65), (1, 0)),
        ),
    ),
    Gesture("caret", (path((0, 1), (0.5, 0), (1, 1)),) * 6 + (path((1, 1), (0.5, 0), (0, 1)),)),
    Gesture("cross", (_CROSS,) * 7 + (_CROSS[::-1], _CROSS[[0, 1, 3, 2]], _CROSS[[3, 2, 0, 1]])),
    Gesture("square", _loops(_SQUARE)[:1] * 12 + _loops(_SQUARE)),
    Gesture("star", _loops(_STAR)[:1] * 20 + _loops(_STAR)),
)

# Graffiti's single strokes, and the orders in which people join up a digit when there is no pen to lift.
_EIGHT = path(arc(0, -0.5, 0.45, -30, -240), arc(0, 0.5, 0.5, -60, 240), (0.4, -0.7))
_FIVE = path((-0.35, -1), (-0.4, -0.1), arc(0, 0.4, 0.6, -120, 140))
_DIGIT_PATHS = {
    "0": [arc(0, 0, 1, start, start + turn) * (0.7, 1) for start in (-90, -60, -170, 90) for turn in (-375, 375)],
    "1": [
        path((0, -1), (0, 1)),
        path((0.1, -1), (-0.1, 1)),
        path((-0.5, -0.4), (0, -1), (0, 1)),
        path((-0.5, -0.4), (0, -1), (0, 1), (-0.5, 1), (0.5, 1)),
        path((-0.3, -0.6), (0, -1), (0, 1), (0.4, 1), (-0.4, 1)),
    ],
    "2": [
        path(arc(0, -0.5, 0.5, -180, 30), (-0.55, 1), (0.65, 1)),
        path(arc(0, -0.5, 0.5, -220, 10), arc(-0.35, 0.75, 0.22, 50, 300), (0.6, 1)),
    ],
    "3": [
        path(arc(0, -0.5, 0.5, -150, 100), arc(0, 0.5, 0.5, -100, 150)),
        path((-0.5, -1), (0.45, -1), (-0.15, -0.15), arc(0, 0.45, 0.55, -90, 150)),
    ],
    "4": [
        path((-0.4, -1), (-0.5, 0.4), (0.7, 0.4)),
        path((0.2, -1), (-0.7, 0.3), (0.7, 0.3)),
        path((-0.4, -1), (-0.5, 0.1), (0.4, 0.1), (0.45, -0.9), (0.4, 1)),
        path((0, -1), (-0.6, 0.2), (0.6, 0.2), (0.2, -0.4), (0.2, 1)),
        path((0.2, -1), (-0.7, 0.3), (0.6, 0.3), (0.2, -1), (0.2, 1)),
        path((0.7, 0.3), (-0.7, 0.3), (0.2, -1), (0.2, 1)),
        path((0.2, 1), (0.2, -1), (-0.7, 0.3), (0.7, 0.3)),
    ],
    "5": [
        path((0.5, -1), _FIVE),
        path((0.6, -1), _FIVE),
        path(_FIVE, (-0.35, -1), (0.55, -1)),
        path((-0.35, -1), (0.55, -1), _FIVE),
    ],
    "6": [
        path(arc(0.6, 0.3, 1.15, -100, -180), arc(0, 0.5, 0.52, 180, -190)),
        path(arc(0, -0.5, 0.5, -40, -180), arc(0, 0.5, 0.5, 180, -170)),
        path((0.3, -1), arc(0, 0.45, 0.55, 200, -170)),
        path(arc(0, 0.5, 0.5, -170, 180), arc(0.65, 0.3, 1.15, -180, -100)),
    ],
    "7": [
        path((-0.6, -1), (0.6, -1), (-0.2, 1)),
        path((-0.6, -0.6), (-0.6, -1), (0.6, -1), (0.1, 1)),
        path((-0.6, -1), (0.6, -1), (-0.1, 1), (-0.4, 0), (0.7, 0)),
        path((-0.5, -1), (0.5, -1), (0, 1), (-0.1, -0.1), (0.7, -0.1)),
        path((-0.6, -1), (0.6, -1), (-0.1, 1), (0.2, 0), (-0.4, 0), (0.7, 0)),
    ],
    "8": [
        _EIGHT,
        _EIGHT * (-1, 1),
        _EIGHT[::-1],
        path(arc(0, -0.5, 0.45, 70, -240), arc(0, 0.5, 0.5, -60, 260)),
        path(arc(0, -0.5, 0.5, 90, -270), arc(0, 0.5, 0.5, -90, 270)),
    ],
    "9": [
        path(arc(0, -0.5, 0.5, -20, -380), (0.4, 1)),
        path(arc(0, -0.5, 0.5, -20, -380), arc(0, 0.5, 0.5, 0, 150)),
        path(arc(0, -0.45, 0.55, -90, -390), arc(0, 0.3, 0.6, 0, 160)),
        path(arc(0, -0.5, 0.5, 0, -370), arc(-0.5, 0, 1, 0, 90)),
        path(arc(0, -0.5, 0.5, -90, 360), arc(0, 0.5, 0.5, 0, 150)),
        path(arc(0, -0.5, 0.5, 20, 360), arc(0, 0.5, 0.5, 0, 140)),
        path(arc(-0.65, -0.2, 1.15, 85, 0), arc(0, -0.5, 0.5, 0, -340)),
    ],
}  # fmt: skip


def _digits() -> tuple[Gesture, ...]:
    """Half of each digit's paths are from the table above, and half are real writers' (see pen_digits.md)."""
    with resources.files(__package__).joinpath("pen_digits.npy").open("rb") as file:
        written = np.load(file).astype(float)
    return tuple(
        Gesture(label, tuple(each * (0.8, 1) for each in (*drawn * (len(pens) // len(drawn)), *pens)))
        for (label, drawn), pens in zip(_DIGIT_PATHS.items(), written, strict=True)
    )


@cache
def vocabulary(name: str) -> tuple[Gesture, ...]:
    """The gestures of a built-in model."""
    match name:
        case "commands":
            return (*SWIPES, *CIRCLES, WAVE, *THRUSTS)
        case "shapes":
            return (*SWIPES, *CIRCLES, *FIGURES)
        case "digits":
            return _digits()
    raise HandflowError(f"unknown set of gestures {name!r}; choose from {', '.join(VOCABULARIES)}")
