"""Publishing to an MQTT broker, where Home Assistant finds each gesture as a device trigger."""

import hashlib
import json
import logging
import os
import re
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any
from urllib.parse import urlsplit

from handflow.actions.plan import Settings, with_secrets
from handflow.errors import HandflowError
from handflow.extras import need
from handflow.runtime.spotting import Event

PATIENCE_SECONDS = 5
DISCOVERY_PREFIX = "homeassistant"
USERNAME, PASSWORD = "HANDFLOW_MQTT_USERNAME", "HANDFLOW_MQTT_PASSWORD"
_PORTS = {"mqtt": 1883, "mqtts": 8883}
_log = logging.getLogger(__name__)


class Broker:
    """Connects in the background once it is started, and again whenever the connection is lost."""

    def __init__(self, settings: Settings, triggers: Sequence[str]) -> None:
        need("actions")
        from paho.mqtt import client, enums

        url = with_secrets(settings.broker)
        try:
            address = urlsplit(url if "://" in url else f"mqtt://{url}")
            self._host, self._port = address.hostname or "", address.port or _PORTS[address.scheme]
            self._host.encode("idna")  # Or paho's thread would die of it.
        except (ValueError, KeyError):
            self._host = ""
        if not self._host or address.scheme not in _PORTS or address.username:
            raise HandflowError(
                f"give the broker as mqtt://host:port or mqtts://host:port, and a login in {USERNAME} and {PASSWORD}"
            )
        self.topic, self._device, self._triggers = f"handflow/{settings.device}/gesture", settings.device, triggers
        self._connected, self._complained = threading.Event(), False
        self._client = client.Client(enums.CallbackAPIVersion.VERSION2)
        self._client.username_pw_set(os.environ.get(USERNAME) or None, os.environ.get(PASSWORD))
        self._client.reconnect_delay_set(1, 4)
        if address.scheme == "mqtts":
            self._client.tls_set()
        self._client.on_connect = self._on_connect
        self._client.on_disconnect = lambda *_: self._lost("the connection was lost")
        # paho gives no cause, but calls this while it handles the error, which may be a certificate's.
        self._client.on_connect_fail = lambda *_: self._lost(f"it cannot be reached: {sys.exception()}")

    def start(self) -> None:
        self._client.connect_async(self._host, self._port, keepalive=15)
        self._client.loop_start()

    def close(self) -> None:
        self._complained = True
        self._client.disconnect()
        with suppress(AttributeError):  # paho forgets its thread as that ends, which may be as this joins it.
            self._client.loop_stop()

    def wait_for_connection(self, since: float) -> None:
        """For a gesture made at `since`. A message that was kept for longer would switch a light long after it."""
        left = since + PATIENCE_SECONDS - time.monotonic()
        if left < 0 or not self._connected.wait(left):
            raise HandflowError(f"the broker {self._host} is not connected")

    def publish(self, topic: str, payload: str) -> None:
        """At most once."""
        message = self._client.publish(topic, payload)
        message.wait_for_publish(PATIENCE_SECONDS)
        if not message.is_published():
            raise HandflowError(f"the broker {self._host} is not taking messages")

    def _on_connect(self, client: Any, userdata: object, flags: object, reason: Any, properties: object) -> None:
        if reason.is_failure:
            self._lost(f"it says: {reason}")
            return
        for label in self._triggers:
            config = {
                "automation_type": "trigger",
                "topic": self.topic,
                "type": "gesture",
                "subtype": label,
                "value_template": "{{ value_json.label }}",
                "payload": label,
                "device": {"identifiers": [f"handflow_{self._device}"], "name": self._device, "model": "handflow"},
            }
            topic = f"{DISCOVERY_PREFIX}/device_automation/{self._device}/{_object_id(label)}/config"
            client.publish(topic, json.dumps(config), retain=True)
        self._complained = False
        self._connected.set()

    def _lost(self, cause: str) -> None:
        self._connected.clear()
        if not self._complained:
            _log.warning("the broker %s: %s; trying again", self._host, cause)
        self._complained = True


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


def _object_id(label: str) -> str:
    """Home Assistant allows only these characters in a discovery topic."""
    plain = re.sub(r"[^a-zA-Z0-9_-]", "_", label)
    return label if plain == label else f"{plain}_{hashlib.sha256(label.encode()).hexdigest()[:8]}"
