"""A folder of pictures as a video."""

import io
import os
import re
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from handflow.arrays import Image
from handflow.errors import HandflowError
from handflow.video.frame import LONGEST_SIDE, Frame, check_length, check_size, fitted_size, too_large

PICTURE_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
_PICTURE_FORMATS = ("JPEG", "PNG", "BMP", "PPM", "TIFF", "WEBP")
# MMAction2, denseflow and TSN write flow_x_00001 or x_00001, and others flow_00001 or u_00001.
_FLOW_NAME = re.compile(r"((.*[_-])?flow([_-]?[xyuv])?|[xyuv])[_-]?\d+([_-]?[xyuv])?", re.IGNORECASE)
_REDUCTIONS = {8: cv2.IMREAD_REDUCED_GRAYSCALE_8, 4: cv2.IMREAD_REDUCED_GRAYSCALE_4, 2: cv2.IMREAD_REDUCED_GRAYSCALE_2}


def listing(folder: Path) -> list[Path]:
    """Without hidden files, and with frame2 before frame10."""

    def by_number(path: Path) -> list[str | int]:
        return [int(part) if part.isdecimal() else part.casefold() for part in re.split(r"(\d+)", path.name)]

    try:
        return sorted((path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX"))), key=by_number)
    except OSError as error:
        raise HandflowError(f"{folder}: cannot be read: {error.strerror}") from error


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in PICTURE_SUFFIXES and os.path.isfile(path)  # noqa: PTH113 (it never raises)


def pictures_in(folder: Path) -> list[Path]:
    """The frames, without the pictures of their flow that tools write beside them."""
    pictures = [path for path in listing(folder) if path.suffix.lower() in PICTURE_SUFFIXES]
    return [path for path in pictures if not _FLOW_NAME.fullmatch(path.stem)] or pictures


def folder_frames(folder: Path, name: str, fps: float, finite: bool) -> Iterator[Frame]:
    if not 0 < fps < float("inf"):
        raise HandflowError(f"{name}: the frame rate must be above 0, not {fps}")
    pictures = pictures_in(folder)
    if not pictures:
        raise HandflowError(f"{name}: the folder holds no frames, such as JPEG or PNG files")
    if finite:
        check_length((len(pictures) - 1) / fps, name)
    return (Frame(index / fps, partial(read_picture, path)) for index, path in enumerate(pictures))


def read_picture(path: Path) -> Image:
    try:
        return decode_picture(path.read_bytes(), str(path))  # imread cannot open every file name on Windows.
    except OSError as error:
        raise HandflowError(f"{path}: cannot be read: {error.strerror}") from error


def decode_picture(content: bytes, name: str) -> Image:
    """Upright, by its EXIF rotation."""
    kind, width, height = _header(content, name)
    check_size(width, height, name)
    # A JPEG can be decoded at a fraction of its size, in a fraction of the time.
    fits = (flag for share, flag in _REDUCTIONS.items() if max(width, height) >= share * LONGEST_SIDE)
    reduction = next(fits, 0) if kind in ("JPEG", "MPO") else 0
    try:
        image = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR_RGB | reduction)
    except cv2.error:
        image = None
    if image is None:
        raise HandflowError(f"{name}: is not a readable picture")
    return cv2.resize(image, fitted_size(image.shape[1], image.shape[0]), interpolation=cv2.INTER_AREA)


def _header(content: bytes, name: str) -> tuple[str | None, int, int]:
    """The format, width and height. OpenCV would tell them only after it had made room for the pixels."""
    import PIL.Image  # Here, so that a video does not wait for it.

    try:
        with warnings.catch_warnings(action="ignore", category=PIL.Image.DecompressionBombWarning):
            header = PIL.Image.open(io.BytesIO(content), formats=_PICTURE_FORMATS)
    except PIL.Image.DecompressionBombError as error:
        raise too_large(name) from error
    except (OSError, ValueError) as error:
        raise HandflowError(f"{name}: is not a readable picture") from error
    return header.format, *header.size
