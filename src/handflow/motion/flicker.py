"""Takes out a lamp's flicker, which the motion stream would see as a wave."""

import cv2
import numpy as np

from handflow.arrays import Image
from handflow.video.frame import Frame

KEPT_SHARE = 0.95  # At each frame. A lasting change of light is let through slowly.
FAINTEST_LEVELS = 2


class Flicker:
    def __init__(self) -> None:
        self._before: Image | None = None
        self._levels = 0.0

    def removed(self, frame: Frame) -> Frame:
        """The median change is the light's, as long as less than half of the picture moves."""
        rough = frame.rough
        small = cv2.resize(rough, (20, 15), interpolation=cv2.INTER_NEAREST).reshape(300, -1)[:, 0].astype(np.int16)
        if self._before is not None:
            self._levels = KEPT_SHARE * self._levels + int(np.sort(small - self._before)[150])
        self._before = small
        if abs(self._levels) >= FAINTEST_LEVELS:
            rough = cv2.addWeighted(rough, 1, rough, 0, -self._levels)
        return Frame(frame.seconds, rough.view)
