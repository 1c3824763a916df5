"""Takes out a lamp's flicker, which the motion stream would see as a wave."""

import cv2
import numpy as np

from handflow.arrays import Image

KEPT_SHARE = 0.95  # At each frame. A lasting change of light is let through slowly.
FAINTEST_LEVELS = 2


class Flicker:
    def __init__(self) -> None:
        self._before: Image | None = None
        self._levels = 0.0

    def removed(self, grey: Image) -> Image:
        """The median change is the light's, as long as less than half of the picture moves."""
        samples = cv2.resize(grey, (20, 15), interpolation=cv2.INTER_NEAREST).ravel().astype(np.int16)
        if self._before is not None:
            self._levels = KEPT_SHARE * self._levels + int(np.sort(samples - self._before)[150])
        self._before = samples
        return cv2.addWeighted(grey, 1, grey, 0, -self._levels) if abs(self._levels) >= FAINTEST_LEVELS else grey
