"""Ways to spoil a clip, for tracker_free.py.

Each takes the latest RGB frames, at 30 a second, and the landmarks of the hand in the newest. It gives one frame.
"""

from functools import partial

import cv2
import numpy as np

NOISE = 4  # Grey levels, in each channel.
PALM, FINGERS = [0, 1, 2, 5, 9, 13, 17], np.arange(1, 21).reshape(5, 4)  # MediaPipe's numbering.
CLEAN = "As recorded"


def untouched(images, _):
    return images[-1]


def darkened(gain, images, _):
    noise = np.empty(images[-1].shape, np.float32)
    cv2.setRNGSeed(len(images))
    cv2.randn(noise, (0,) * 3, (NOISE,) * 3)
    return cv2.addWeighted(images[-1], gain, noise, 1, 0, dtype=cv2.CV_8U)


def blurred(frames, images, _):
    return np.mean(images[-frames:], axis=0, dtype=np.float32).round().astype(np.uint8)


def shrunk(times, images, _):
    """As if from further away: the picture is small, in the middle of a grey one of the old size."""
    height, width = images[-1].shape[:2]
    small = cv2.resize(images[-1], (width // times, height // times), interpolation=cv2.INTER_AREA)
    picture = np.full_like(images[-1], 128)
    top, left = (height - len(small)) // 2, (width - small.shape[1]) // 2
    picture[top : top + len(small), left : left + small.shape[1]] = small
    return picture


def gloved(colour, images, hand):
    """Skin around the landmarks takes the glove's colour, and keeps its shading.

    Colour alone would take in wooden doors and beige walls too.
    """
    light, red, blue = cv2.split(cv2.cvtColor(images[-1], cv2.COLOR_RGB2YCrCb))
    around, points = np.zeros_like(light), np.nan_to_num(hand, nan=-1000).round().astype(np.int32)
    thickness = max(1, round(0.2 * np.ptp(points, axis=0).max()))
    cv2.fillConvexPoly(around, cv2.convexHull(points[PALM]), 1)
    cv2.polylines(around, [points[[*PALM, 0]], *points[FINGERS]], False, 1, thickness)
    skin = around * (red > 131) * (blue < 132)
    if not skin.any():
        return images[-1]
    shading = (np.arange(256) / max(1, cv2.mean(light, skin)[0])) ** 0.5
    glove = np.outer(shading, colour).clip(0, 255).astype(np.uint8)[light]
    share = cv2.GaussianBlur(skin.astype(np.float32), (0, 0), 1.5)
    return cv2.blendLinear(glove, images[-1], share, 1 - share)


CONDITIONS = {
    CLEAN: untouched,
    "A quarter of the light": partial(darkened, 1 / 4),
    "A tenth of the light": partial(darkened, 1 / 10),
    "Exposure of 133 ms": partial(blurred, 4),
    "Exposure of 267 ms": partial(blurred, 8),
    "A third of the size": partial(shrunk, 3),
    "A sixth of the size": partial(shrunk, 6),
    "White glove": partial(gloved, (215, 215, 210)),
    "Dark blue glove": partial(gloved, (25, 40, 100)),
}
