"""The part of the picture in which gestures count."""

import numbers
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from handflow.arrays import Image
from handflow.errors import HandflowError
from handflow.video.frame import SMALLEST_SIDE, Frame

SMALLEST_SHARE = 0.1


class Zone(NamedTuple):
    """In shares of the frame from its top left, as it is given, whatever the view."""

    left: float = 0
    top: float = 0
    right: float = 1
    bottom: float = 1

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    def crop(self, frame: Frame) -> Frame:
        if self == WHOLE:
            return frame
        return Frame(frame.seconds, lambda: self._cut(frame.image), lambda: self._cut(frame.rough))

    def to_frame(self, x: float, y: float) -> tuple[float, float]:
        """From shares of the zone to shares of the frame."""
        return self.left + x * self.width, self.top + y * self.height

    def _cut(self, image: Image) -> Image:
        rows, columns = _span(self.top, self.bottom, image.shape[0]), _span(self.left, self.right, image.shape[1])
        return np.ascontiguousarray(image[rows, columns])


WHOLE = Zone()


def zone_of(edges: object) -> Zone:
    if edges is None:
        return WHOLE
    if isinstance(edges, Sequence) and len(edges) == 4 and all(map(_is_share, edges)):
        zone = Zone(*map(float, edges))
        if round(min(zone.width, zone.height), 6) >= SMALLEST_SHARE:
            return zone
    raise HandflowError(
        f"zone: give its left, top, right and bottom, from 0 to 1 and at least {SMALLEST_SHARE} apart, "
        "such as [0.2, 0, 0.8, 1]"
    )


def _is_share(value: object) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool) and 0 <= float(value) <= 1


def _span(start: float, end: float, pixels: int) -> slice:
    length = min(pixels, max(SMALLEST_SIDE, round((end - start) * pixels)))
    first = min(round(start * pixels), pixels - length)
    return slice(first, first + length)
