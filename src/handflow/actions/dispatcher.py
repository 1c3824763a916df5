"""Deciding whether an event acts, and acting without holding recognition up."""

import logging
import math
import threading
import time
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Self

from handflow.actions.command import Command
from handflow.actions.keys import KeyPress
from handflow.actions.mqtt import Broker, Message
from handflow.actions.plan import Binding, Plan
from handflow.actions.webhook import Webhook
from handflow.errors import HandflowError
from handflow.runtime.events import Event

MOST_WAITING = 100  # For each action.
SLOW_SECONDS = 2.0
_log = logging.getLogger(__name__)

Action = Callable[[Event], None]


class _Lane:
    """One action's own thread, so that its events keep their order, and it can delay no other action."""

    def __init__(self, action: Action, failures: list[str]) -> None:
        self.action, self._failures = action, failures
        self._thread, self._room = ThreadPoolExecutor(1), threading.Semaphore(MOST_WAITING)

    def submit(self, event: Event) -> None:
        if self._room.acquire(blocking=False):
            self._thread.submit(self._act, event, time.monotonic())
        else:
            self._fail(event, f"{MOST_WAITING} events are waiting for it, so this one is dropped")

    def close(self) -> None:
        self._thread.shutdown()

    def _act(self, event: Event, since: float) -> None:
        started = time.monotonic()
        try:
            if isinstance(self.action, Message):
                self.action.broker.wait_for_connection(since)
            self.action(event)
        except Exception as error:  # Whatever a library raises, the next event must still be served.
            self._fail(event, str(error) or type(error).__name__)
        else:
            if (taken := time.monotonic() - started) > SLOW_SECONDS:
                _log.warning("%s: %s was slow: %.1f s", event.label, self.action, taken)
        self._room.release()

    def _fail(self, event: Event, cause: str) -> None:
        fault = f"{event.label}: {self.action} failed: {cause}"
        _log.warning("%s", fault)
        self._failures[MOST_WAITING:] = []
        self._failures.append(fault)


class Dispatcher:
    """Making one checks every action. Leaving its `with` block waits for those that are pending.

    A `trial` tries part of a file, far from the terminal: other triggers stay, and failures quote a command's stderr.
    """

    def __init__(self, plan: Plan, place: str, dry_run: bool = False, trial: bool = False) -> None:
        self._plan, self._dry_run, self._trial = plan, dry_run, trial
        self.failures: list[str] = []
        self._acted: dict[tuple[Hashable, str], float] = {}
        self._awake_until: dict[Hashable, float] = {}
        with _naming(place):
            self._broker = self._make_broker()
        self._lanes = {}
        for gesture, binding in plan.bindings.items():
            with _naming(f"{place}, [{gesture}]"):
                self._lanes[gesture] = [_Lane(action, self.failures) for action in self._actions(binding)]

    def __enter__(self) -> Self:
        if self._broker and not self._dry_run:
            self._broker.start()
        return self

    def __exit__(self, *_: object) -> None:
        for lanes in self._lanes.values():
            for lane in lanes:
                lane.close()
        if self._broker:
            self._broker.close()

    def handle(self, event: Event, recording: Hashable = None) -> list[str]:
        """Says what it has set going.

        Cameras share the clock, so two that see one gesture act once. Each `recording` goes by its own times.
        """
        settings, binding = self._plan.settings, self._plan.bindings.get(event.label)
        now = time.monotonic() if recording is None else event.at
        if settings.wake and event.label != settings.wake and now > self._awake_until.get(recording, -math.inf):
            return []
        if binding or event.label == settings.wake:
            self._awake_until[recording] = now + settings.awake
        cooldown = settings.cooldown if binding is None or binding.cooldown is None else binding.cooldown
        if not binding or now - self._acted.get((recording, event.label), -math.inf) < cooldown:
            return []
        self._acted[recording, event.label] = now
        for lane in () if self._dry_run else self._lanes[event.label]:
            lane.submit(event)
        return [str(lane.action) for lane in self._lanes[event.label]]

    def _make_broker(self) -> Broker | None:
        settings, bindings = self._plan.settings, self._plan.bindings
        if any(binding.mqtt for binding in bindings.values()):
            triggers = [gesture for gesture, binding in bindings.items() if binding.mqtt is True]
            return Broker(settings, triggers, remove_other_triggers=not self._trial)
        if settings.model_fields_set & {"broker", "device"} and not self._trial:
            with suppress(HandflowError):  # No action needs it: it is there to remove the last triggers.
                return Broker(settings, [])
        return None

    def _actions(self, binding: Binding) -> Iterator[Action]:
        if binding.run:
            yield Command(binding.run, self._plan.folder, must_exist=not self._dry_run, quote_stderr=self._trial)
        if binding.key:
            yield KeyPress(binding.key, self._dry_run)
        if binding.webhook:
            yield Webhook(binding.webhook, binding.headers, binding.proxy)
        if binding.mqtt and self._broker:
            yield Message(self._broker, self._broker.topic if binding.mqtt is True else binding.mqtt, binding.payload)


@contextmanager
def _naming(place: str) -> Iterator[None]:
    try:
        yield
    except HandflowError as error:
        raise HandflowError(f"{place}: {error}") from None
