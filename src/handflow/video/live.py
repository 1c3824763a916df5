"""Sources that do not wait for us."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator

from handflow.errors import HandflowError
from handflow.parallel import WAKE_SECONDS
from handflow.video.frame import BREAK_SECONDS, Frame

MOST_LAG_SECONDS = 0.2
MOST_WAITING_FRAMES = 32
RETRY_SECONDS = 1.0
_log = logging.getLogger(__name__)


class RecordingOverError(Exception):
    """What was read as live has turned out to be a recording, and must not be opened again."""

    def __init__(self, fault: HandflowError | None) -> None:
        self.fault = fault


def reconnecting(frames: Iterator[Frame], reopen: Callable[[], Iterator[Frame]], name: str) -> Iterator[Frame | None]:
    """A source that has worked once is opened again whenever it stops. Its times go on by the clock.

    Between tries there is a None, which lets the reader give up.
    """
    origin, latest, lost = time.monotonic(), -1.0, False
    while True:
        try:
            offset = None
            for frame in frames:
                if offset is None:
                    offset = 0 if latest < 0 else max(latest + BREAK_SECONDS, time.monotonic() - origin) - frame.seconds
                if lost:
                    _log.warning("%s: is back", name)
                frame.seconds = latest = frame.seconds + offset
                lost = False
                yield frame
            raise HandflowError(f"{name}: has ended")
        except RecordingOverError as over:
            if over.fault:
                raise over.fault from None
            return
        except HandflowError as error:
            if latest < 0:
                raise
            if not lost:
                _log.warning("%s; trying again", error)
            lost = True
        finally:
            getattr(frames, "close", lambda: None)()
        yield None
        time.sleep(RETRY_SECONDS)
        frames = _opened_later(reopen)


def _opened_later(reopen: Callable[[], Iterator[Frame]]) -> Iterator[Frame]:
    yield from reopen()


def freshest(frames: Iterator[Frame | None], keep_early: bool = False) -> Iterator[Frame]:
    """Reads on a thread of its own, and drops frames that have waited too long for the caller.

    The wait is by the clock, so frames that a network delivers in a burst are all kept. With `keep_early`, a frame
    that comes ahead of its time, as those of a recording do, starts to wait only at that time.
    """
    waiting: deque[tuple[float, Frame]] = deque()  # With when each arrived.
    news, over = threading.Condition(), threading.Event()
    failures: list[Exception] = []

    def read() -> None:
        origin = time.monotonic()
        try:
            for frame in frames:
                if over.is_set():
                    break
                if frame is None:
                    continue
                with news:
                    if len(waiting) >= MOST_WAITING_FRAMES and not over.is_set():
                        news.wait(waiting[0][0] + MOST_LAG_SECONDS - time.monotonic())
                    now = time.monotonic()
                    waiting.append((max(now, origin + frame.seconds) if keep_early else now, frame))
                    while len(waiting) > MOST_WAITING_FRAMES or waiting[0][0] < now - MOST_LAG_SECONDS:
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
                while not (waiting or over.is_set()):
                    news.wait(WAKE_SECONDS)
                if not waiting:
                    break
                _, frame = waiting.popleft()
                news.notify()
            yield frame
    finally:
        with news:
            over.set()
            news.notify()
        reader.join(timeout=1)  # So that the camera is free again when we return.
    if failures:
        raise failures[0]
