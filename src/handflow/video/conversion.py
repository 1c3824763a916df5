"""A decoded picture becomes an upright array with square pixels."""

import re
from functools import partial
from typing import Any

import av
import cv2
import numpy as np
from av.sidedata.sidedata import SideDataContainer, Type
from av.video.plane import VideoPlane
from av.video.reformatter import ColorRange, VideoReformatter

from handflow.arrays import Image
from handflow.video.frame import LONGEST_SIDE, Frame, fitted_size

# Pixel formats whose first plane is the brightness alone, in the low bits.
_LUMA_FIRST = re.compile(r"(yuv[aj]?\d{3}p|gray)(1[02]le)?|nv12")
_THREE_PLANES = re.compile(r"yuvj?4(20|22|44)p")  # Of eight bits.


class Converter:
    """For the pictures of one video."""

    def __init__(self, pixel_aspect: float) -> None:
        self._pixel_aspect, self._reformatter = pixel_aspect, VideoReformatter()

    def frame(self, picture: av.VideoFrame, seconds: float) -> Frame:
        has_luma = _LUMA_FIRST.fullmatch(picture.format.name) and picture.planes[0].line_size > 0
        return Frame(seconds, partial(self._rgb, picture), partial(self._grey, picture) if has_luma else None)

    def _rgb(self, picture: av.VideoFrame) -> Image:
        width, height = fitted_size(picture.width * self._pixel_aspect, picture.height)
        small = picture
        while small.width >= 2 * width and small.height >= 2 * height and _can_halve(small):
            small = _halved(small)
        small = self._reformatter.reformat(small, width, height, "rgb24", interpolation="AREA", threads=1)
        return _upright(small.to_ndarray(), picture)

    def _grey(self, picture: av.VideoFrame) -> Image:
        """Halving the decoder's own brightness plane takes a fraction of the time of any conversion by FFmpeg."""
        form = picture.format
        bits = form.components[0].bits
        luma = _samples(picture.planes[0], bits)
        while max(luma.shape) >= LONGEST_SIDE and min(luma.shape) > 1:
            height, width = luma.shape[0] // 2, luma.shape[1] // 2
            luma = cv2.resize(luma[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)
        full_range = picture.color_range == ColorRange.JPEG or form.name.startswith(("yuvj", "gray"))
        black, white = (0, 2**bits - 1) if full_range else (16 << bits - 8, 235 << bits - 8)
        gain = 255 / (white - black)
        grey = cv2.addWeighted(luma, gain, luma, 0, -black * gain, dtype=cv2.CV_8U)
        if self._pixel_aspect != 1:
            grey = cv2.resize(grey, fitted_size(grey.shape[1] * self._pixel_aspect, grey.shape[0]))
        return _upright(grey, picture)


def _samples(plane: VideoPlane, bits: int = 8) -> Image:
    """A view, not a copy."""
    samples: Image = np.frombuffer(plane, np.uint8 if bits == 8 else np.uint16)
    return samples.reshape(plane.height, -1)[:, : plane.width]


def _can_halve(picture: av.VideoFrame) -> bool:
    is_even = picture.width % 4 == picture.height % 4 == 0  # Its colour planes too.
    return is_even and bool(_THREE_PLANES.fullmatch(picture.format.name)) and picture.planes[0].line_size > 0


def _halved(picture: av.VideoFrame) -> av.VideoFrame:
    """OpenCV does this several times as fast as FFmpeg's scaler."""
    half = av.VideoFrame(picture.width // 2, picture.height // 2, picture.format.name)
    half.colorspace, half.color_range = picture.colorspace, picture.color_range
    for plane, target in zip(picture.planes, half.planes, strict=True):
        cv2.resize(_samples(plane), (target.width, target.height), _samples(target), interpolation=cv2.INTER_AREA)
    return half


def _upright(image: Image, picture: av.VideoFrame) -> Image:
    """As a player shows it. PyAV's `rotation` would take a mirror for half a turn."""
    # `picture.side_data` makes a reference cycle, which would keep the picture until the next garbage collection.
    matrix: Any = SideDataContainer(picture).get(Type.DISPLAYMATRIX)  # type: ignore[call-arg]
    if matrix:
        (x_from_x, y_from_x, _), (x_from_y, y_from_y, _), _ = np.frombuffer(matrix, np.int32).reshape(3, 3).tolist()
        if abs(y_from_x) > abs(x_from_x):
            image, x_from_x, y_from_y = cv2.transpose(image), x_from_y, y_from_x
        if x_from_x < 0:
            image = cv2.flip(image, 1)
        if y_from_y < 0:
            image = cv2.flip(image, 0)
    return np.ascontiguousarray(image)
