"""Acting without holding recognition up."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from handflow.actions.mqtt import Message
from handflow.actions.notice import Notice
from handflow.runtime.events import Adjustment

MOST_WAITING = 100  # For each action.
SLOW_SECONDS = 2.0
_log = logging.getLogger(__name__)

Action = Callable[[Notice], None]


class Lane:
    """One action's own thread, so that its events keep their order, and it can delay no other action.

    With `merging`, adjustments that wait become one, so that a slow action never trails behind the hand.
    """

    def __init__(self, action: Action, failures: list[str], log_prefix: str, merging: bool) -> None:
        self.action, self._failures, self._log_prefix, self._merging = action, failures, log_prefix, merging
        self._thread, self._lock = ThreadPoolExecutor(1), threading.Lock()
        self._waiting: deque[tuple[Notice, float]] = deque()  # With when each came.

    def submit(self, notice: Notice) -> None:
        with self._lock:
            if self._merging and self._waiting:
                self._waiting[0] = _merged(self._waiting[0][0], notice), time.monotonic()
            elif len(self._waiting) < MOST_WAITING:
                self._waiting.append((notice, time.monotonic()))
                self._thread.submit(self._act)
            else:
                self._fail(notice, f"{MOST_WAITING} events are waiting for it, so this one is dropped")

    def close(self) -> None:
        self._thread.shutdown()

    def _act(self) -> None:
        with self._lock:
            notice, since = self._waiting.popleft()
        started = time.monotonic()
        try:
            if isinstance(self.action, Message):
                self.action.broker.wait_for_connection(since)
            self.action(notice)
        except Exception as error:  # Whatever a library raises, the next event must still be served.
            self._fail(notice, str(error) or type(error).__name__)
        else:
            if (taken := time.monotonic() - started) > SLOW_SECONDS:
                _log.warning("%s%s: %s was slow: %.1f s", self._log_prefix, notice, self.action, taken)

    def _fail(self, notice: Notice, cause: str) -> None:
        fault = f"{self._log_prefix}{notice}: {self.action} failed: {cause}"
        _log.warning("%s", fault)
        self._failures[MOST_WAITING:] = []
        self._failures.append(fault)


def _merged(earlier: Notice, later: Notice) -> Notice:
    assert isinstance(earlier.about, Adjustment)
    assert isinstance(later.about, Adjustment)
    return replace(later, about=later.about.after(earlier.about))
