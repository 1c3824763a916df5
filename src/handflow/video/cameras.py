"""Cameras that are plugged into this machine."""

import logging
import os
import re
import sys
import threading
import time
from collections.abc import Iterator
from functools import partial

import cv2

from handflow.errors import HandflowError
from handflow.parallel import WAKE_SECONDS
from handflow.video.frame import Frame

Camera = int | str | os.PathLike[str]  # A number, a device such as /dev/video0, or a name.

MODE = {cv2.CAP_PROP_FRAME_WIDTH: 640, cv2.CAP_PROP_FRAME_HEIGHT: 480}  # A larger one costs time, and shows no more.
_CONVERSIONS = cv2.COLOR_BGR2RGB, cv2.COLOR_BGR2GRAY
_log = logging.getLogger(__name__)


def list_cameras() -> dict[int, str]:
    """Names by number."""
    from cv2_enumerate_cameras import enumerate_cameras, supported_backends

    # OpenCV tries a number on each backend in turn, so the first that has it counts.
    found = (camera for backend in reversed(supported_backends) for camera in enumerate_cameras(backend))
    return dict(sorted({camera.index: str(camera.name) for camera in found}.items()))


def is_camera(source: Camera) -> bool:
    """A file comes before a camera of the same name."""
    return bool(_numbers(source))


def camera_frames(camera: Camera, name: str) -> Iterator[Frame]:
    """A name or link is looked up each time, since a camera that is plugged in again may get another number."""
    numbers = _numbers(camera)
    if len(numbers) > 1:
        raise HandflowError(f"{name}: is the name of cameras {' and '.join(map(str, numbers))}; give a number")
    if sys.platform == "darwin":
        _wait_for_permission(name)
    level = cv2.utils.logging.getLogLevel()
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)  # Each backend would print its own complaint.
    # OpenCV reads the hundreds of a number as that of a backend.
    capture = cv2.VideoCapture(numbers[0]) if numbers and 0 <= numbers[0] < 100 else None
    cv2.utils.logging.setLogLevel(level)
    if capture is None or not capture.isOpened():
        raise HandflowError(f"{name}: not found, in use by another program, or not permitted; see handflow cameras")
    for setting, value in MODE.items():  # Given at opening, a setting that the camera lacks would be an error.
        capture.set(setting, value)
    return _captured(capture, name)


def _numbers(camera: Camera) -> list[int]:
    if isinstance(camera, int):
        return [camera]
    if "\0" in str(camera):
        return []
    if device := re.fullmatch(r"/dev/video(\d+)", os.path.realpath(camera)):
        return [int(device[1])]
    if not isinstance(camera, str) or os.path.exists(camera):  # noqa: PTH110 (Path.exists raises for a long name)
        return []
    return [number for number, name in list_cameras().items() if name.casefold() == camera.casefold()]


def _wait_for_permission(name: str) -> None:
    """OpenCV would show macOS's question, and fail before anyone could answer it."""
    import AVFoundation

    device, video = AVFoundation.AVCaptureDevice, AVFoundation.AVMediaTypeVideo
    if device.authorizationStatusForMediaType_(video) == AVFoundation.AVAuthorizationStatusNotDetermined:
        _log.warning("%s: waiting for your answer to macOS's question about the camera", name)
        answered = threading.Event()
        device.requestAccessForMediaType_completionHandler_(video, lambda granted: answered.set())
        while not answered.wait(WAKE_SECONDS):
            pass
    if device.authorizationStatusForMediaType_(video) != AVFoundation.AVAuthorizationStatusAuthorized:
        raise HandflowError(
            f"{name}: not permitted; allow your terminal in System Settings, Privacy & Security, Camera"
        )


def _captured(capture: cv2.VideoCapture, name: str) -> Iterator[Frame]:
    origin = None
    try:
        while True:
            delivered, image = capture.read()
            if not delivered:
                raise HandflowError(f"{name}: gives no frames; it may be unplugged or in use by another program")
            now = time.perf_counter()  # On Windows, `monotonic` ticks only 64 times a second.
            origin = now if origin is None else origin
            yield Frame(now - origin, *(partial(cv2.cvtColor, image, to) for to in _CONVERSIONS))
    finally:
        capture.release()
