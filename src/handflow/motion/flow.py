"""Dense optical flow."""

import cv2
import numpy as np

from handflow.arrays import Floats, Image
from handflow.errors import HandflowError


class DenseFlow:
    """DIS flow. It keeps buffers between calls, so each stream needs its own."""

    def __init__(self, patch: int = 8, stride: int = 5, iterations: int = 8, keeps_brightness: bool = False) -> None:
        """With `keeps_brightness`, patches are matched on their brightness too, which is all that a plain hand has."""
        self._dis = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._dis.setFinestScale(0)
        self._dis.setUseMeanNormalization(not keeps_brightness)
        self._dis.setPatchSize(patch)
        self._dis.setPatchStride(stride)
        self._dis.setGradientDescentIterations(iterations)

    def between(self, earlier: Image, later: Image) -> Floats:
        """How far each pixel of `later` has come, in pixels, x right and y down."""
        return -self._dis.calc(later, earlier, None)  # type: ignore[call-overload,no-any-return]


def tv_l1(earlier: Image, later: Image) -> Floats:
    """With OpenCV's default settings: how far each pixel of `earlier` goes."""
    if not hasattr(cv2, "optflow"):
        raise HandflowError("TV-L1 flow needs OpenCV's contrib modules; replace your OpenCV with opencv-contrib-python")
    return cv2.optflow.DualTVL1OpticalFlow.create().calc(earlier, later, None)  # type: ignore[call-overload,no-any-return]


def across_edges(flow: Floats, picture: Image, pixels: int = 7) -> Floats:
    """`flow`, as x + iy, less its part along those edges of the picture that run straight for some pixels.

    Motion along a stripe cannot be seen (the aperture problem), so what DIS reports there is arbitrary.
    """
    slope = cv2.merge(cv2.spatialGradient(picture)).astype(np.float32).view(np.complex64)
    squared = slope * slope  # Doubling the angle makes the two sides of a stripe agree.
    doubled, strength = (cv2.blur(each, (pixels, pixels)) for each in (squared.view(np.float32), np.abs(squared)))
    grain = doubled.view(np.complex64)[..., 0] * (1 / (strength + 6))
    straightness = np.square(np.abs(grain))
    # grain * conj(flow) is the flow reflected in the edge's normal, so the mean of the two lies along that normal.
    across: Floats = flow + 0.5 * np.square(straightness) * (grain * flow.conj() - flow)
    return across


def lucas_kanade(earlier: Image, later: Image, window: int = 15) -> tuple[Floats, Floats, Floats]:
    """Pyramidal Lucas-Kanade on every second row and column, but only where something changed.

    Gives a mask of those places, their x and y in `later`, and how far each has come.
    """
    changed = cv2.dilate(cv2.absdiff(earlier, later), np.ones((3, 3), np.uint8))[::2, ::2] > 6
    points = 2 * np.argwhere(changed)[:, ::-1].astype(np.float32)
    if not len(points):
        return changed, points, points
    origins, found, _ = cv2.calcOpticalFlowPyrLK(later, earlier, points, points.copy(), winSize=(window, window))
    return changed, points, (points - origins) * found


def lucas_kanade_lengths(earlier: Image, later: Image) -> Floats:
    """How far each pixel of `later` has come. Where nothing changed, that is 0."""
    changed, _, flow = lucas_kanade(earlier, later)
    lengths = np.zeros(changed.shape, np.float32)
    lengths[changed] = np.linalg.norm(flow, axis=1)
    return cv2.resize(lengths, later.shape[::-1])
