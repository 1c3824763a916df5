"""Sources that do not wait for us."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from functools import partial

import cv2

from handflow.errors import HandflowError
from handflow.video.frame import Frame

MOST_LAG_SECONDS = 0.2
MOST_WAITING_FRAMES = 16


def camera_frames(index: int) -> Iterator[Frame]:
    level = cv2.utils.logging.getLogLevel()
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)  # Each backend would print its own complaint.
    # OpenCV reads the hundreds of an index as the number of a backend.
    camera = cv2.VideoCapture(index) if 0 <= index < 100 else None
    cv2.utils.logging.setLogLevel(level)
    if camera is None or not camera.isOpened():
        raise HandflowError(f"camera {index}: not found, in use by another program, or not permitted")
    return freshest(_captured(camera, index))


def _captured(camera: cv2.VideoCapture, index: int) -> Iterator[Frame]:
    origin = None
    try:
        while True:
            delivered, image = camera.read()
            if not delivered:
                raise HandflowError(
                    f"camera {index}: gives no frames; it may be unplugged or in use by another program"
                )
            now = time.monotonic()
            origin = now if origin is None else origin
            yield Frame(now - origin, partial(cv2.cvtColor, image, cv2.COLOR_BGR2RGB))
    finally:
        camera.release()


def freshest(frames: Iterator[Frame]) -> Iterator[Frame]:
    """Reads on a thread of its own, and drops what the caller has fallen behind on."""
    waiting: deque[Frame] = deque(maxlen=MOST_WAITING_FRAMES)
    news, over = threading.Condition(), threading.Event()
    failures: list[Exception] = []

    def read() -> None:
        try:
            for frame in frames:
                if over.is_set():
                    break
                with news:
                    waiting.append(frame)
                    while waiting[0].seconds < frame.seconds - MOST_LAG_SECONDS:
                        waiting.popleft()
                    news.notify()
        except Exception as error:
            failures.append(error)
        finally:
            getattr(frames, "close", lambda: None)()
            with news:
                over.set()
                news.notify()

    reader = threading.Thread(target=read, daemon=True)
    reader.start()
    try:
        while True:
            with news:
                news.wait_for(lambda: waiting or over.is_set())
                if not waiting:
                    break
                frame = waiting.popleft()
            yield frame
    finally:
        over.set()
        reader.join(timeout=1)  # So that the camera is free again when we return.
    if failures:
        raise failures[0]
