"""A window that follows the moving part of the picture, so that a far hand gets as many cells as a near one."""

import math
from dataclasses import dataclass

import cv2

from handflow.arrays import Floats

SMALLEST_SHARE = 0.26  # Of the picture's mean side. Any closer, and a blink would look like a swipe.
MEMORY_SECONDS = 1.2
WIDENING = 12  # How many times faster the window widens than it closes in.
FLICKER_MASS = 20.0  # Counted as recent motion even in a still scene, so that flicker hardly moves the window.


@dataclass(frozen=True, slots=True)
class Box:
    left: int
    top: int
    width: int
    height: int

    def cut(self, image: Floats, scale: int = 1) -> Floats:
        left, top = self.left * scale, self.top * scale
        return image[top : top + self.height * scale, left : left + self.width * scale]


class MotionWindow:
    """Each step pulls it by its share of the recent motion, so a gesture outweighs a swaying body."""

    def __init__(self, width: int, height: int) -> None:
        self._width, self._height = width, height
        self._smallest = SMALLEST_SHARE * math.sqrt(width * height)
        # Left, top, minus right, minus bottom: for all four, less means wider.
        self._edges: list[float] = []
        self._recent_mass = 0.0

    def follow(self, change: Floats, elapsed_seconds: float) -> Box:
        moments = cv2.moments(change * change)
        mass = moments["m00"]
        self._recent_mass = self._recent_mass * math.exp(-elapsed_seconds / MEMORY_SECONDS) + mass
        if mass > 1e-3:
            x, y = moments["m10"] / mass, moments["m01"] / mass
            reach_x, reach_y = (2.2 * math.sqrt(max(moments[key], 0) / mass) + 3 for key in ("mu20", "mu02"))
            wanted = [x - reach_x, y - reach_y, -x - reach_x, -y - reach_y]
            share = mass / (self._recent_mass + FLICKER_MASS)
            self._edges = [
                edge + (goal - edge) * (min(1, WIDENING * share) if goal < edge else share)
                for edge, goal in zip(self._edges or wanted, wanted, strict=True)
            ]
        return self._box()

    def _box(self) -> Box:
        if not self._edges:
            return Box(0, 0, self._width, self._height)
        left, top, minus_right, minus_bottom = self._edges
        side = round(max(-minus_right - left, -minus_bottom - top, self._smallest))
        width, height = min(side, self._width), min(side, self._height)
        return Box(
            min(max(round((left - minus_right - width) / 2), 0), self._width - width),
            min(max(round((top - minus_bottom - height) / 2), 0), self._height - height),
            width,
            height,
        )
