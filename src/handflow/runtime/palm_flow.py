"""How far a palm has moved between two pictures. Places are x + iy, in frame heights from the top left."""

import cv2
import numpy as np

from handflow.arrays import Floats, Image

PALM_PIXELS, SIDE = 16, 64
WINDOW, LEVELS = (11, 11), 2
RETURN_PIXELS = 0.7  # A point that is followed there and back must end this near its start.
LEAST_POINTS = 4
LEAP_PALMS = 0.8  # The detector is seldom further out than this.
_POINTS = (SIDE - 1) / 2 + 0.3 * PALM_PIXELS * np.mgrid[-1:2, -1:2].reshape(2, -1).T.astype(np.float32)


class PalmPatch:
    """The picture round a detected palm. Following its texture is far steadier than detecting it again."""

    def __init__(self, picture: Image, place: complex, size: float) -> None:
        self._place, self._size = place, size
        self._grey = self._cut(picture, place)

    def shift_in(self, picture: Image, detected: complex) -> complex:
        """The `detected` shift stands where the palm is blurred or has changed, or the room behind it was followed."""
        leap = LEAP_PALMS * self._size
        guess = detected if abs(detected) > leap else 0j
        later = self._cut(picture, self._place + guess)
        there = _followed(self._grey, later, _POINTS)
        sound = np.abs(_followed(later, self._grey, there) - _POINTS).max(axis=1) < RETURN_PIXELS
        if sound.sum() < LEAST_POINTS:
            return detected
        shift = guess + complex(*np.median((there - _POINTS)[sound], axis=0)) * self._size / PALM_PIXELS
        return shift if abs(shift - detected) < 2 * leap else detected

    def _cut(self, picture: Image, place: complex) -> Image:
        """At twice the size and then halved, against aliasing."""
        scale = len(picture) * self._size / PALM_PIXELS / 2
        corner = place * len(picture) - (1 + 1j) * (scale * (SIDE - 0.5) + 0.5)
        matrix = np.array([[scale, 0, corner.real], [0, scale, corner.imag]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        large = cv2.warpAffine(picture, matrix, (2 * SIDE, 2 * SIDE), flags=flags, borderMode=cv2.BORDER_REPLICATE)
        return cv2.cvtColor(cv2.resize(large, (SIDE, SIDE), interpolation=cv2.INTER_AREA), cv2.COLOR_RGB2GRAY)


def _followed(earlier: Image, later: Image, points: Floats) -> Floats:
    """By Lucas-Kanade. A point without texture is sent outside the patch."""
    ends, found, _ = cv2.calcOpticalFlowPyrLK(earlier, later, points, points.copy(), winSize=WINDOW, maxLevel=LEVELS)
    return np.where(found, ends, -SIDE).astype(np.float32)
