"""Every polite request to stop is taken for Ctrl-C, so that work is saved and cameras are released."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

# From systemd, Docker and `timeout`; from a terminal that is closed; and Ctrl-Break on Windows.
_REQUESTS = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP", "SIGBREAK")]


@contextmanager
def stopping_cleanly() -> Iterator[None]:
    """The exit code is 128 plus the signal's number, as a shell reports it."""
    received: list[int] = []

    def interrupt(number: int, frame: object) -> None:
        received.append(number)
        if len(received) == 1:  # `timeout` sends two, and the second must not cut the saving short.
            raise KeyboardInterrupt

    in_main_thread = threading.current_thread() is threading.main_thread()
    taken = [each for each in _REQUESTS if in_main_thread and signal.getsignal(each) is signal.SIG_DFL]  # Not nohup's.
    for each in taken:
        signal.signal(each, interrupt)
    try:
        yield
    finally:
        if received:
            raise SystemExit(128 + received[0])
        for each in taken:
            signal.signal(each, signal.SIG_DFL)
