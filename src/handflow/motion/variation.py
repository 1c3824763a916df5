"""A clip as it might have been on another day: turned, nearer or further, lighter or darker, faster or slower.

Nothing is ever flipped or reversed, so no direction changes.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from handflow.arrays import Image
from handflow.video.frame import Frame


@dataclass(frozen=True)
class Variation:
    """The default changes nothing."""

    degrees: float = 0
    zoom: float = 1
    stretch: float = 1
    shift: tuple[float, float] = (0, 0)  # In shares of the picture.
    gamma: float = 1
    slowness: float = 1

    @classmethod
    def numbered(cls, number: int, key: str) -> Variation:
        """Number 0 is the clip itself."""
        if number == 0:
            return cls()
        degrees, zoom, stretch, x, y, gamma, slowness = np.random.default_rng([number, *key.encode()]).uniform(-1, 1, 7)
        return cls(
            12 * degrees,
            math.exp(0.27 * zoom - 0.1),
            math.exp(0.12 * stretch),
            (0.07 * x, 0.07 * y),
            math.exp(0.45 * gamma),
            math.exp(0.35 * slowness),
        )

    def apply(self, frame: Frame) -> Frame:
        if self == Variation():
            return frame
        return Frame(
            frame.seconds * self.slowness, lambda: self._picture(frame.image), lambda: self._picture(frame.rough)
        )

    def _picture(self, image: Image) -> Image:
        size = np.array(image.shape[1::-1])
        turn = cv2.getRotationMatrix2D((0, 0), self.degrees, self.zoom)[:, :2] * (self.stretch, 1 / self.stretch)
        matrix = np.column_stack([turn, size * (0.5 + np.array(self.shift)) - turn @ size / 2])
        levels = (255 * np.linspace(0, 1, 256) ** self.gamma).astype(np.uint8)
        # A repeated border would smear a hand that touches it into a second, larger thing that moves.
        return cv2.warpAffine(cv2.LUT(image, levels), matrix, size.tolist(), borderValue=(110,) * 3)
