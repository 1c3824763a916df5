"""Chooses the part of the frame that the detector sees, so that a far hand gets as many pixels as a near one."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from handflow.arrays import Image
from handflow.runtime.hands.detections import HEIGHT, WIDTH

THUMBNAIL_PIXELS = 72 * 54
CHANGE_LEVELS, FEWEST_CHANGED = (5, 14), 3  # In a dark picture, a smaller change counts.
MEMORY_SECONDS = 1.5
STRAY_SHARE = 0.04  # Of the changed pixels, on each side: a reflection or a shadow must not widen the window.
SMALLEST_HEIGHT, PADDING, SLACK = 0.38, 0.05, 1.3  # In frame heights, and how much too large a window may stay.

Box = tuple[float, float, float, float]  # Left, top, right and bottom, in frame heights from its middle.


class Window(NamedTuple):
    """In frame heights from its middle. It has the detector's aspect ratio, and is black outside the frame."""

    x: float
    y: float
    height: float

    def cut(self, image: Image, picture: Image) -> None:
        """Fills `picture`, which is HEIGHT x WIDTH."""
        rows, columns = image.shape[:2]
        scale = HEIGHT / (self.height * rows)
        spans = []
        for middle, size, wanted in ((self.y, rows, HEIGHT), (self.x, columns, WIDTH)):
            first = size / 2 + middle * rows - wanted / 2 / scale
            start, stop = max(0, round(first)), min(size, max(1, round(first + wanted / scale)))
            inset = max(0, min(round((start - first) * scale), wanted // 2 - 1)) if first < -0.5 else 0
            spans.append((slice(start, stop), slice(inset, wanted - inset)))
        (down, into_rows), (across, into_columns) = spans
        target = picture[into_rows, into_columns]
        if target.shape != picture.shape:
            picture.fill(0)
        target[:] = cv2.resize(image[down, across], target.shape[1::-1])


class Activity:
    """Where the picture has changed lately, from a grey thumbnail."""

    def __init__(self, aspect: float) -> None:
        height = max(4, round(math.sqrt(THUMBNAIL_PIXELS / aspect)))
        self._size = max(4, round(height * aspect)), height
        self._changed_at = np.full(self._size[::-1], -np.inf)
        self._latest: Image = np.zeros(0, np.uint8)
        self._reference = self._latest
        self._level = 0.0

    def notices(self, image: Image, seconds: float) -> bool:
        """Whether it differs from the picture that was last kept."""
        small = cv2.resize(image, self._size)
        self._latest = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY) if small.ndim == 3 else small
        if not self._reference.size:
            return False
        change = cv2.absdiff(self._latest, self._reference)
        if cv2.countNonZero(cv2.threshold(change, self._level, 1, cv2.THRESH_BINARY)[1]) < FEWEST_CHANGED:
            return False
        # Noise and flicker change every pixel a little, and single pixels much.
        self._changed_at[cv2.blur(change, (3, 3)) > 0.4 * self._level + 2 * cv2.mean(change)[0]] = seconds
        return True

    def keep(self) -> None:
        self._reference = self._latest
        self._level = min(max(cv2.mean(self._latest)[0] / 7, CHANGE_LEVELS[0]), CHANGE_LEVELS[1])

    def box(self, seconds: float) -> Box | None:
        changed = (self._changed_at > seconds - MEMORY_SECONDS).view(np.uint8)
        across, down = (cv2.reduce(changed, side, cv2.REDUCE_SUM, dtype=cv2.CV_32S).cumsum() for side in (0, 1))
        if not (total := int(down[-1])):
            return None
        shares, (columns, rows) = (STRAY_SHARE * total, (1 - STRAY_SHARE) * total), self._size
        (left, right), (top, bottom) = across.searchsorted(shares).tolist(), down.searchsorted(shares).tolist()
        return (
            (left - columns / 2) / rows,
            top / rows - 0.5,
            (right + 1 - columns / 2) / rows,
            (bottom + 1) / rows - 0.5,
        )


def framing(boxes: Iterable[Box], aspect: float, last: Window | None) -> Window:
    """The smallest window that shows the boxes, or the whole frame. It stays put while it can, which saves a resize."""
    edges = list(zip(*boxes, strict=True)) or [(-aspect,), (-1,), (aspect,), (1,)]
    left, top = max(min(edges[0]) - PADDING, -aspect / 2), max(min(edges[1]) - PADDING, -0.5)
    right, bottom = min(max(edges[2]) + PADDING, aspect / 2), min(max(edges[3]) + PADDING, 0.5)
    wide, whole = WIDTH / HEIGHT, max(1, aspect * HEIGHT / WIDTH)
    height = max(bottom - top, (right - left) / wide, SMALLEST_HEIGHT)
    x, y = (left + right) / 2, (top + bottom) / 2
    if last and last.height <= SLACK * height:
        spare_x, spare_y = (last.height * wide - right + left) / 2, (last.height - bottom + top) / 2
        if abs(x - last.x) <= spare_x + 1e-6 and abs(y - last.y) <= spare_y + 1e-6:
            return last
    height = min(height * 1.12, whole)
    free_x, free_y = max(0, (aspect - height * wide) / 2), max(0, (1 - height) / 2)
    return Window(min(max(x, -free_x), free_x), min(max(y, -free_y), free_y), height)
