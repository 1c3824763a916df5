"""What has changed in the picture, apart from noise, exposure and the camera's own motion."""

import math

import cv2
import numpy as np

from handflow.arrays import Floats, Image

HISTORY_SECONDS = 0.4
BACKGROUND_SECONDS = 1.0
EXPLAINED_SHARE = 0.8  # A shift of the camera is believed if it leaves less than this much of the change.
SPARSENESS = 17  # Medians are taken over one pixel in this many.


def middle(values: Floats) -> Floats:
    """The median along the first axis, without np.median's overhead."""
    median: Floats = np.partition(values, len(values) // 2, axis=0)[len(values) // 2]
    return median


def _samples(picture: Floats) -> Floats:
    return picture.ravel()[::SPARSENESS] + 2


class Changes:
    """Takes float32 grey pictures of one size. Its maps run from 0 to 1, whatever the picture's contrast."""

    def __init__(self, first: Floats) -> None:
        self._background, self._history = first.copy(), np.zeros_like(first)
        self._remember(first)

    def compare(self, picture: Floats) -> Floats:
        """The change since the last picture that was accepted."""
        self._picture = picture
        self._gain = float(middle(_samples(picture) / self._last_samples))
        return self._measure(cv2.absdiff(picture, self._last * self._gain))

    def strays(self, earlier: Image, later: Image, reach: int) -> int:
        """How many pixels of `later` are lighter or darker than all that was within `reach` of them before."""
        around = np.ones((2 * reach + 1, 2 * reach + 1), np.uint8)
        lightest, darkest = cv2.dilate(earlier, around), cv2.erode(earlier, around)
        beyond = cv2.max(cv2.subtract(later, lightest), cv2.subtract(darkest, later))
        return int(np.count_nonzero(beyond > int(2 * self._floor)))

    def undo_shift(self, shift: complex) -> bool:
        """Take it that the whole scene moved by x + iy pixels, if that explains enough of the change."""
        matrix = np.array([[1, 0, shift.real], [0, 1, shift.imag]])

        def shifted(image: Floats) -> Floats:
            return cv2.warpAffine(image, matrix, image.shape[::-1], borderMode=cv2.BORDER_REPLICATE)

        difference = cv2.absdiff(self._picture, shifted(self._last) * self._gain)
        if self._excess(difference).sum() > EXPLAINED_SHARE * self._change.sum():
            return False
        self._background = shifted(self._background)
        self._measure(difference)
        return True

    def accept(self, elapsed_seconds: float) -> tuple[Floats, Floats, Floats]:
        """Move on to the picture just compared. Gives its change, a fading history of change, and its foreground."""
        self._background *= self._gain
        foreground = self._excess(cv2.absdiff(self._picture, self._background))
        cv2.accumulateWeighted(self._picture, self._background, elapsed_seconds / BACKGROUND_SECONDS)
        self._history = np.maximum(self._change, self._history * math.exp(-elapsed_seconds / HISTORY_SECONDS))
        self._remember(self._picture)
        return self._change, self._history, foreground

    def _remember(self, picture: Floats) -> None:
        self._last, self._last_samples = picture, _samples(picture)
        self._contrast = min(max(float(cv2.meanStdDev(picture)[1][0, 0]) / 55, 0.25), 1.2)

    def _measure(self, difference: Floats) -> Floats:
        noise = min(float(middle(difference.ravel()[::SPARSENESS])), 3.0)
        self._floor = 1 + 1.5 * self._contrast + 3.5 * noise
        self._change = self._excess(difference)
        return self._change

    def _excess(self, difference: Floats) -> Floats:
        excess = cv2.threshold(difference - self._floor, 0, 0, cv2.THRESH_TOZERO)[1]
        change: Floats = excess / (excess + 16 * self._contrast)
        return change
