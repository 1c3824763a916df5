"""Deciding whether an event or an adjustment acts, and setting its actions going."""

import math
import time
from collections.abc import Hashable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

from handflow.actions.command import Command
from handflow.actions.home_assistant import announce_triggers
from handflow.actions.keys import KeyPress
from handflow.actions.lanes import Action, Lane
from handflow.actions.mqtt import Broker, Message, gesture_topic, topic_of
from handflow.actions.notice import Notice
from handflow.actions.plan import Binding, Plan
from handflow.actions.webhook import Webhook
from handflow.errors import HandflowError, naming
from handflow.runtime.events import Adjustment, Event


@dataclass(frozen=True)
class Outcome:
    """The actions that a gesture has set going, or why there are none."""

    started: tuple[str, ...] = ()
    hindrance: str = ""


class Dispatcher:
    """Making one checks every action. Leaving its `with` block waits for those that are pending.

    A `trial` tries part of a file, far from the terminal: other triggers stay, and failures quote a command's stderr.
    A service's cameras share its `broker`, if it has one, which the service starts, announces and closes.
    """

    def __init__(
        self, plan: Plan, place: str, dry_run: bool = False, trial: bool = False, broker: Broker | None = None
    ) -> None:
        self._plan, self._place, self._dry_run, self._trial = plan, place, dry_run, trial
        self.failures: list[str] = []
        self._acted: dict[tuple[Hashable, str], float] = {}
        self._awake_until: dict[Hashable, float] = {}
        self._topic = topic_of(plan.settings.device, plan.camera)
        with naming(place):
            self._own_broker = None if plan.camera else self._make_broker()
        self._broker = broker or self._own_broker
        self._lanes = {
            gesture: self._lanes_of(binding, plan.table_prefix + gesture, gesture_topic(self._topic))
            for gesture, binding in plan.bindings.items()
        }
        self._control_lanes = [
            (each, self._lanes_of(each.binding, each.table, f"{self._topic}/control/{each.name}", not each.step))
            for each in plan.controls
        ]

    def __enter__(self) -> Self:
        if self._own_broker and not self._dry_run:
            self._own_broker.start()
        return self

    def __exit__(self, *_: object) -> None:
        for lanes in (*self._lanes.values(), *(lanes for _, lanes in self._control_lanes)):
            for lane in lanes:
                lane.close()
        if self._own_broker:
            self._own_broker.close()

    def handle(self, event: Event, camera: str, recording: Hashable = None) -> Outcome:
        """Cameras share the clock, so two that see one gesture act once. Each `recording` goes by its own times."""
        settings, binding = self._plan.settings, self._plan.bindings.get(event.label)
        now = time.monotonic() if recording is None else event.at
        if settings.wake and event.label != settings.wake and now > self._awake_until.get(recording, -math.inf):
            return Outcome(hindrance=f"{settings.wake} must come first")
        if binding or event.label == settings.wake:
            self._awake_until[recording] = now + settings.awake
        if not binding:
            return Outcome(hindrance="it has no action")
        cooldown = settings.cooldown if binding.cooldown is None else binding.cooldown
        if now - self._acted.get((recording, event.label), -math.inf) < cooldown:
            return Outcome(hindrance=f"it acted less than {cooldown:g} s ago")
        self._acted[recording, event.label] = now
        return Outcome(self._start(self._lanes[event.label], [Notice(camera, event)]))

    def adjust(self, adjustment: Adjustment, camera: str) -> Outcome:
        """A control needs no wake gesture, and limits its own rate."""
        started: tuple[str, ...] = ()
        for each, lanes in self._control_lanes:
            count = round(adjustment.change / each.step) if each.step else 1
            if each.name == adjustment.control and count > 0:
                told = replace(adjustment, change=each.step or adjustment.change)
                started += self._start(lanes, [Notice(camera, told)] * count)
        return Outcome(started, "" if started else "it has no action")

    def _start(self, lanes: list[Lane], notices: list[Notice]) -> tuple[str, ...]:
        for lane in () if self._dry_run else lanes:
            for notice in notices:
                lane.submit(notice)
        return tuple(str(lane.action) for lane in lanes)

    def _make_broker(self) -> Broker | None:
        settings, bindings, broker = self._plan.settings, self._plan.bindings, None
        if self._plan.uses_mqtt:
            broker = Broker(settings.broker)
        elif settings.model_fields_set & {"broker", "device"} and not self._trial:
            with suppress(HandflowError):  # No action needs it: it is there to remove the last triggers.
                broker = Broker(settings.broker)
        if broker:
            triggers = [gesture for gesture, binding in bindings.items() if binding.mqtt is True]
            announce_triggers(broker, settings.device, triggers, remove_others=not self._trial)
        return broker

    def _lanes_of(self, binding: Binding, table: str, own_topic: str, merging: bool = False) -> list[Lane]:
        log_prefix = f"{self._plan.camera}: " if self._plan.camera else ""
        with naming(f"{self._place}, [{table}]"):
            actions = list(self._actions(binding, own_topic))
        return [Lane(action, self.failures, log_prefix, merging) for action in actions]

    def _actions(self, binding: Binding, own_topic: str) -> Iterator[Action]:
        if binding.run:
            yield Command(binding.run, self._plan.folder, must_exist=not self._dry_run, quote_stderr=self._trial)
        if binding.key:
            yield KeyPress(binding.key, self._dry_run)
        if binding.webhook:
            yield Webhook(binding.webhook, binding.headers, binding.proxy)
        if self._broker:
            named = binding.mqtt if isinstance(binding.mqtt, str) else None
            if named:
                yield Message(self._broker, named, binding.payload)
            # A service's camera reports every gesture on its own topic, for Home Assistant.
            reported = self._plan.camera and own_topic == gesture_topic(self._topic) != named
            if binding.mqtt is True or reported:
                yield Message(self._broker, own_topic, None)
