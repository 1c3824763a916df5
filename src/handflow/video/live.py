"""Sources that do not wait for us."""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator

from handflow.errors import HandflowError
from handflow.parallel import WAKE_SECONDS
from handflow.video.frame import BREAK_SECONDS, Frame

MOST_LAG_SECONDS = 0.2
MOST_WAITING_FRAMES = 32
RETRY_SECONDS, LONGEST_RETRY_SECONDS = 1.0, 30.0
_log = logging.getLogger(__name__)


class RecordingOverError(Exception):
    """What was read as live has turned out to be a recording, and must not be opened again."""

    def __init__(self, fault: HandflowError | None) -> None:
        self.fault = fault


def retry_pause_seconds(down_seconds: float) -> float:
    """A hiccup is over quickly, and a camera that is off for a day is not pestered."""
    return min(max(RETRY_SECONDS, down_seconds / 2), LONGEST_RETRY_SECONDS)


def reconnecting(frames: Iterator[Frame], reopen: Callable[[], Iterator[Frame]], name: str) -> Iterator[Frame | None]:
    """A source that has worked once is opened again whenever it stops. Its times go on by the clock.

    Between tries there is a None, which lets the reader give up.
    """
    origin, latest, lost_at = time.monotonic(), -1.0, None
    while True:
        try:
            offset = None
            for frame in frames:
                if offset is None:
                    offset = 0 if latest < 0 else max(latest + BREAK_SECONDS, time.monotonic() - origin) - frame.seconds
                if lost_at is not None:
                    _log.warning("%s: is back", name)
                frame.seconds = latest = frame.seconds + offset
                lost_at = None
                yield frame
            raise HandflowError(f"{name}: has ended")
        except RecordingOverError as over:
            if over.fault:
                raise over.fault from None
            return
        except HandflowError as error:
            if latest < 0:
                raise
            if lost_at is None:
                _log.warning("%s; trying again", error)
                lost_at = time.monotonic()
        finally:
            getattr(frames, "close", lambda: None)()
        retry_at = time.monotonic() + retry_pause_seconds(time.monotonic() - lost_at)
        while (left := retry_at - time.monotonic()) > 0:
            time.sleep(min(left, WAKE_SECONDS))
            yield None
        frames = _opened_later(reopen)


def _opened_later(reopen: Callable[[], Iterator[Frame]]) -> Iterator[Frame]:
    yield from reopen()


def in_real_time(frames: Iterable[Frame], stop: threading.Event | None = None) -> Iterator[Frame]:
    """A recording, at the pace of the camera that made it."""
    origin, stop = None, stop or threading.Event()
    for frame in frames:
        origin = time.monotonic() - frame.seconds if origin is None else origin
        stop.wait(origin + frame.seconds - time.monotonic())
        yield frame


def freshest(
    frames: Iterator[Frame | None], keep_early: bool = False, stop: threading.Event | None = None
) -> Iterator[Frame]:
    """Reads on a thread of its own, and drops frames that have waited too long for the caller.

    The wait is by the clock, so frames that a network delivers in a burst are all kept. With `keep_early`, a frame
    that comes ahead of its time, as those of a recording do, starts to wait only at that time. `stop` ends it, even
    while no frame comes.
    """
    waiting: deque[tuple[float, Frame]] = deque()  # With when each arrived.
    news, over, stop = threading.Condition(), threading.Event(), stop or threading.Event()
    failures: list[Exception] = []

    def read() -> None:
        origin = time.monotonic()
        try:
            for frame in frames:
                if over.is_set() or stop.is_set():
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

    def comes_within(seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        with news:
            while not (waiting or over.is_set() or stop.is_set()) and (left := deadline - time.monotonic()) > 0:
                news.wait(min(left, WAKE_SECONDS))
            return bool(waiting)

    reader = threading.Thread(target=read, daemon=True)
    reader.start()
    try:
        while True:
            with news:
                if not comes_within(math.inf):
                    break
                _, frame = waiting.popleft()
                news.notify()
            frame.is_followed_within = comes_within
            yield frame
    finally:
        with news:
            over.set()
            news.notify()
        reader.join(timeout=1)  # So that the camera is free again when we return.
    if failures:
        raise failures[0]
