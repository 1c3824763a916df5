"""Publishing to an MQTT broker."""

import json
import logging
import re
import threading
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass

from handflow.actions.home_assistant import Triggers
from handflow.actions.mqtt_connection import Connection, address_of
from handflow.actions.plan import Settings, with_secrets
from handflow.errors import HandflowError
from handflow.extras import need
from handflow.runtime.events import Event

PATIENCE_SECONDS = 5
RETRY_SECONDS = 1
_log = logging.getLogger(__name__)


class Broker:
    """Connects in the background once it is started, and again whenever the connection is lost."""

    def __init__(self, settings: Settings, triggers: Sequence[str], remove_other_triggers: bool = True) -> None:
        need("actions")
        self._address = address_of(with_secrets(settings.broker))
        self.topic = f"handflow/{settings.device}/gesture"
        self._triggers, self._remove_others = Triggers(settings.device, self.topic, triggers), remove_other_triggers
        self._connection = Connection(self._address, version_5=True)
        self._connected, self._closing = threading.Event(), threading.Event()
        self._fault = ""
        self._thread = threading.Thread(target=self._stay_connected, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._connection.end()
        if self._thread.is_alive():
            self._thread.join(PATIENCE_SECONDS)

    def wait_for_connection(self, since: float) -> None:
        """For a gesture made at `since`. A message that was kept for longer would switch a light long after it."""
        left = since + PATIENCE_SECONDS - time.monotonic()
        if left < 0 or not self._connected.wait(left):
            raise HandflowError(f"the broker {self._address.host} is not connected: {self._fault or 'it is slow'}")

    def publish(self, topic: str, payload: str) -> None:
        """At most once."""
        self._connection.publish(topic, payload, PATIENCE_SECONDS)

    def _stay_connected(self) -> None:
        while not self._closing.is_set():
            fault = self._connection.run(self._on_accepted)
            self._connected.clear()
            step_down = self._connection.version_5 and self._connection.wrong_version
            self._connection = Connection(self._address, version_5=not step_down)
            if not step_down and not self._closing.is_set():
                if not self._fault:
                    _log.warning("the broker %s: %s; trying again", self._address.host, fault)
                self._fault = fault
                self._closing.wait(RETRY_SECONDS)

    def _on_accepted(self) -> None:
        if not self._connection.version_5:
            _log.warning("the broker %s lacks MQTT 5, so it cannot say when it refuses a message", self._address.host)
        if self._remove_others:
            self._connection.read_retained(self._triggers.topic_filter, self._remove_if_outdated)
        for topic, payload in self._triggers.messages.items():
            self._connection.retain(topic, payload)
        self._fault = ""
        self._connected.set()

    def _remove_if_outdated(self, topic: str, payload: bytes) -> None:
        if self._triggers.is_outdated(topic, payload):
            self._connection.retain(topic, "")


@dataclass(frozen=True)
class Message:
    broker: Broker
    topic: str
    payload: str | None  # By default, the event as JSON.

    def __post_init__(self) -> None:
        if re.search("[#+\0]", self.topic):
            raise HandflowError("a topic to publish on has no # or + in it")

    def __str__(self) -> str:
        return f"mqtt to {self.topic}"

    def __call__(self, event: Event) -> None:
        self.broker.publish(self.topic, json.dumps(asdict(event)) if self.payload is None else self.payload)
