"""What the appearance stream is shown: a grey picture of the moving region, and where in it the motion is."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from handflow.arrays import Floats, Image
from handflow.motion.inputs import CELLS, MAP_NAMES, Motion
from handflow.motion.pictures import grey

LOOK_PIXELS, LOOK_CELLS = 224, 14
LOOK_SECONDS = 0.19  # Between looks. A hand's shape changes more slowly than its place.
# A gesture is over in a few seconds. In motion that goes on for longer, looks are further apart.
LASTING_LOOK_SECONDS, SAVED_SECONDS = 0.35, 1.8
MARGIN = 1.3  # Times the motion window, which may hold only the fingers that moved.
SMALLEST_SHARE = 0.5  # Of the picture's mean side.
FAINTEST_MOTION = 1e-3


@dataclass(frozen=True, slots=True)
class Look:
    """In the performer's own left and right."""

    picture: Image  # LOOK_PIXELS a side, uint8
    weights: Floats  # LOOK_CELLS a side
    elapsed: float  # Seconds since the last look.


class Looker:
    def __init__(self, flip: bool) -> None:
        self._flip, self._seconds, self._paid_until = flip, -math.inf, -math.inf

    def look(self, image: Image, motion: Motion) -> Look | None:
        """`motion` is the step that `image` made. There is no look when the last was recent, or nothing moves."""
        elapsed = motion.seconds - self._seconds
        if elapsed < LOOK_SECONDS or motion.seconds < self._paid_until:
            return None
        history = np.square(motion.maps[..., MAP_NAMES.index("history")] * np.float32(1 / 127))
        if history.sum() < FAINTEST_MOTION:
            return None
        self._seconds = motion.seconds
        self._paid_until = max(self._paid_until, motion.seconds - SAVED_SECONDS) + LASTING_LOOK_SECONDS
        size = np.array(image.shape[1::-1])
        centre, window = (motion.context[:2] + 0.5) * size, motion.context[2:4] * size
        side = min(max(MARGIN * window.max(), SMALLEST_SHARE * math.sqrt(size.prod())), size.max())
        slack = np.maximum(size - side, 0) / 2
        middle = centre.clip(size / 2 - slack, size / 2 + slack)
        weights = _placed(history, (centre - window / 2 - middle) / side + 0.5, window / side / CELLS, 4 * LOOK_CELLS)
        return Look(
            self._picture(image, middle, side),
            cv2.resize(weights, (LOOK_CELLS, LOOK_CELLS), interpolation=cv2.INTER_AREA),
            min(elapsed, 60),
        )

    def _picture(self, image: Image, middle: Floats, side: float) -> Image:
        picture, scale = cv2.flip(grey(image), 1) if self._flip else grey(image), 1
        while side / scale > 2 * LOOK_PIXELS:
            picture, scale = cv2.resize(picture, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), 2 * scale
        return _placed(picture, 0.5 - middle / side, np.full(2, scale / side), LOOK_PIXELS)


def _placed(image: Image, corner: Floats, pixel: Floats, pixels: int) -> Image:
    """`image` on a square canvas. Its corner, and the size of one of its pixels, are in shares of the canvas."""
    matrix = np.column_stack([np.diag(pixel), corner + pixel / 2 - 0.5 / pixels]) * pixels
    return cv2.warpAffine(image, matrix, (pixels, pixels))
