"""The course of whatever moves before a still camera, drawn as a line.

The OFMT paper says that its templates show the gesture's trajectory, whatever the hand's size and shape. Its Eq. 4
keeps every moving pixel, so a forearm fills the figure in. Here the same moving pixels give one point a frame.
"""

from collections.abc import Iterable

import cv2
import numpy as np

from handflow.arrays import Floats, Image
from handflow.motion.flow import lucas_kanade

TRACKING_SIDE, WINDOW = 160, 9
FEWEST_POINTS = 4
DRIFT_SECONDS = 0.12
SMALLEST_FIGURE = 0.05  # Of the picture's longer side. Anything smaller is not enlarged to fill the template.
FILL, LINE_WIDTH = 2 / 3, 1 / 20  # Of the template's side.
_SUBPIXEL_BITS = 4


def trajectory(pairs: Iterable[tuple[Image, Image, float]], least_speed: float) -> Floats:
    """Rows of x and y, in longer sides of the picture. `least_speed` is in those a second."""
    rows = []
    for earlier, later, seconds in pairs:
        points, flow = (each / max(later.shape) for each in lucas_kanade(earlier, later, WINDOW)[1:])
        lengths = np.linalg.norm(flow, axis=1)
        if (moving := lengths > least_speed * seconds).sum() >= FEWEST_POINTS:
            points, flow, lengths = points[moving], flow[moving], lengths[moving]
            # The hand is the fastest part of an arm, and the very longest vectors are mismatches.
            usual, most = np.percentile(lengths, [50, 90])
            centre = np.average(points, axis=0, weights=np.minimum(lengths, most) ** 2)
            rows.append([*centre, *np.median(flow[lengths >= usual], axis=0), len(points), seconds])
    if not rows:
        return np.zeros((0, 2))
    centres, strides, counts, gaps = np.split(np.array(rows), [2, 4, 5], axis=1)
    # Summed flow is smooth but drifts, while the centre stays on the arm but jumps about.
    path, trust = strides.cumsum(axis=0), np.minimum(1, counts / np.median(counts)) ** 2
    drift, total = (
        cv2.GaussianBlur(each, (1, 0), 0, sigmaY=DRIFT_SECONDS / float(np.median(gaps)))
        for each in (trust * (centres - path), trust)
    )
    corrected: Floats = path + drift / total
    return corrected


def drawn(path: Floats, side: int) -> Image:
    """White on black, in the middle of a square."""
    picture = np.zeros((side, side), np.uint8)
    if len(path):
        low, high = path.min(axis=0), path.max(axis=0)
        shares = 0.5 + FILL * (path - (low + high) / 2) / max(SMALLEST_FIGURE, *(high - low))
        points = np.rint(shares * side * 2**_SUBPIXEL_BITS).astype(np.int32)
        cv2.polylines(picture, [points], False, (255,), max(1, round(LINE_WIDTH * side)), cv2.LINE_AA, _SUBPIXEL_BITS)
    return picture
