"""Small grey pictures, which is all that motion is measured on."""

import math

import cv2

from handflow.arrays import Image

WORKING_PIXELS = 192 * 144
ENOUGH_SIDE = 360


def working_size(aspect: float) -> tuple[int, int]:
    """An even width and height of this aspect ratio, with about WORKING_PIXELS pixels."""
    half_height = math.sqrt(WORKING_PIXELS / aspect) / 2
    return 2 * max(8, round(half_height * aspect)), 2 * max(8, round(half_height))


def small_grey(image: Image, size: tuple[int, int]) -> Image:
    """Shrinks without much aliasing. OpenCV's area filter is ten times slower unless it halves exactly."""
    # Reading a frame from memory is most of the work, so only as many rows are read as are needed.
    if (skip := min(image.shape[:2]) // ENOUGH_SIDE) > 1:
        image = cv2.resize(grey(image[skip // 2 :: skip]), None, fx=1 / skip, fy=1)
    elif 3 * size[1] <= len(image) < 4 * size[1]:
        image = image[1::3].copy()  # Copying brings scattered rows into the cache sooner than converting them does.
    image = grey(image)
    while image.shape[1] >= 4 * size[0] and image.shape[0] >= 4 * size[1]:
        height, width = image.shape[0] // 2, image.shape[1] // 2
        image = cv2.resize(image[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)
    return cv2.resize(image, size, interpolation=cv2.INTER_LINEAR)


def grey(image: Image) -> Image:
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
