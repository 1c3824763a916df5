"""Publishing to an MQTT broker."""

import json
import logging
import re
import threading
import time
from contextlib import suppress
from dataclasses import dataclass

from handflow.actions.mqtt_connection import Connection, OnMessage, address_of
from handflow.actions.notice import Notice
from handflow.actions.plan import with_secrets
from handflow.errors import HandflowError
from handflow.extras import need

PATIENCE_SECONDS = 5
RETRY_SECONDS = 1
_log = logging.getLogger(__name__)


def topic_of(device: str, camera: str | None = None) -> str:
    """The start of its own topics."""
    return f"handflow/{device}/{camera}" if camera else f"handflow/{device}"


def gesture_topic(device_topic: str) -> str:
    return f"{device_topic}/gesture"


class Broker:
    """Connects in the background once it is started, and again whenever the connection is lost.

    The `will` is a topic and what is retained there once we are gone, however we went.
    """

    def __init__(self, url: str, will: tuple[str, str] | None = None) -> None:
        need("actions")
        self._address, self._will = address_of(with_secrets(url)), will
        self._connection = Connection(self._address, True, will)
        self._connected, self._closing = threading.Event(), threading.Event()
        self._retained: dict[str, str] = {}
        self._retaining = threading.Lock()
        self._subscriptions: dict[str, OnMessage] = {}
        self._fault = ""
        self._thread = threading.Thread(target=self._stay_connected, daemon=True)

    @property
    def is_connected(self) -> bool:
        return self._connected.is_set()

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        if self._will and self.is_connected:  # A broker drops the will of a client that says goodbye.
            with suppress(HandflowError):
                self._connection.publish(*self._will, PATIENCE_SECONDS, retain=True)
        self._closing.set()
        self._connection.end()
        if self._thread.is_alive():
            self._thread.join(PATIENCE_SECONDS)

    def subscribe(self, topic_filter: str, on_message: OnMessage) -> None:
        """Before it is started. Messages come on the connection's thread."""
        self._subscriptions[topic_filter] = on_message

    def retain(self, topic: str, payload: str) -> None:
        """It is sent again on each connection, since a broker may forget. An empty payload removes what is there."""
        with self._retaining:
            if self.is_connected and self._retained.get(topic) != payload:
                self._connection.retain(topic, payload)
            if payload:
                self._retained[topic] = payload
            else:
                self._retained.pop(topic, None)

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
            self._connection = Connection(self._address, not step_down, self._will)
            if not step_down and not self._closing.is_set():
                if not self._fault:
                    _log.warning("the broker %s: %s; trying again", self._address.host, fault)
                self._fault = fault
                self._closing.wait(RETRY_SECONDS)

    def _on_accepted(self) -> None:
        if not self._connection.version_5:
            _log.warning("the broker %s lacks MQTT 5, so it cannot say when it refuses a message", self._address.host)
        for topic_filter, on_message in self._subscriptions.items():
            self._connection.subscribe(topic_filter, on_message)
        with self._retaining:
            for topic, payload in self._retained.items():
                self._connection.retain(topic, payload)
            self._fault = ""
            self._connected.set()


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

    def __call__(self, notice: Notice) -> None:
        self.broker.publish(
            self.topic, json.dumps(notice.record) if self.payload is None else notice.fill(self.payload)
        )
