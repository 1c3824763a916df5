"""One connection to an MQTT broker, from its start to its loss."""

import logging
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from handflow.actions.network import cause_of, trusting_context
from handflow.errors import HandflowError

USERNAME, PASSWORD = "HANDFLOW_MQTT_USERNAME", "HANDFLOW_MQTT_PASSWORD"
_PORTS = {"mqtt": 1883, "mqtts": 8883}
_log = logging.getLogger(__name__)

OnMessage = Callable[[str, bytes, bool], None]  # A topic, a payload, and whether it was retained from earlier.


@dataclass(frozen=True)
class Address:
    host: str
    port: int
    tls: bool


def address_of(url: str) -> Address:
    with suppress(ValueError):
        parts = urlsplit(url if "://" in url else f"mqtt://{url}")
        # The socket would fail on a host that cannot be encoded, in another thread.
        if parts.hostname and parts.hostname.encode("idna") and parts.scheme in _PORTS and not parts.username:
            return Address(parts.hostname, parts.port or _PORTS[parts.scheme], parts.scheme == "mqtts")
    raise HandflowError(
        f"give the broker as mqtt://host:port or mqtts://host:port, and a login in {USERNAME} and {PASSWORD}"
    )


class Connection:
    """Never reopened, because paho would then send old messages again, and switch a light long after the gesture."""

    def __init__(self, address: Address, version_5: bool, will: tuple[str, str] | None) -> None:
        from paho.mqtt import client, enums

        self._address, self.version_5 = address, version_5
        self.wrong_version = False
        self._fault = ""
        self._ended = threading.Event()
        self._replies: dict[int, Any] = {}  # By message.
        self._unawaited: dict[int, str] = {}  # Their topics, by message.
        self._replied = threading.Condition()
        self._client = client.Client(
            enums.CallbackAPIVersion.VERSION2,
            client_id=f"handflow{os.urandom(6).hex()}",
            protocol=client.MQTTv5 if version_5 else client.MQTTv311,
            reconnect_on_failure=False,
        )
        self._client.username_pw_set(os.environ.get(USERNAME) or None, os.environ.get(PASSWORD))
        if will:
            self._client.will_set(*will, qos=1, retain=True)
        self._client.on_publish = self._on_reply
        self._client.on_disconnect = lambda *_: self.end()

    def run(self, on_accepted: Callable[[], None]) -> str:
        """Until it ends. Says why it did."""

        def on_answer(client: object, userdata: object, flags: object, reason: Any, properties: object) -> None:
            self.wrong_version = reason == "Unsupported protocol version"
            self._fault = f"it says: {reason}" if reason.is_failure else "the connection was lost"
            if not reason.is_failure:
                on_accepted()

        self._client.on_connect = on_answer
        if self._address.tls:
            self._client.tls_set_context(trusting_context())
        try:
            self._client.connect(self._address.host, self._address.port, keepalive=15)
        except OSError as error:
            return f"it cannot be reached: {cause_of(error)}"
        # Some brokers hang up on a version that they do not know.
        self.wrong_version, self._fault = True, "it hung up without an answer"
        self._client.loop_start()
        self._ended.wait()
        self._client.disconnect()
        with suppress(AttributeError):  # paho forgets its thread as that ends, which may be as this joins it.
            self._client.loop_stop()
        return self._fault

    def end(self) -> None:
        with self._replied:
            self._ended.set()
            self._replied.notify_all()

    def retain(self, topic: str, payload: str) -> None:
        """It does not wait for the reply, which a callback could not."""
        number = self._client.publish(topic, payload, qos=1, retain=True).mid
        with self._replied:
            self._unawaited[number] = topic
            self._settle(number)

    def subscribe(self, topic_filter: str, on_message: OnMessage) -> None:
        def receive(client: object, userdata: object, message: Any) -> None:
            on_message(message.topic, message.payload, bool(message.retain))

        self._client.message_callback_add(topic_filter, receive)
        self._client.subscribe(topic_filter)

    def publish(self, topic: str, payload: str, timeout_seconds: float, retain: bool = False) -> None:
        """A broker tells of a refusal only in its reply, and replies only from quality of service 1."""
        number = self._client.publish(topic, payload, qos=1, retain=retain).mid
        with self._replied:
            self._replied.wait_for(lambda: number in self._replies or self._ended.is_set(), timeout_seconds)
            reason = self._replies.pop(number, None)
        if reason is None:
            raise HandflowError(f"the broker {self._address.host} did not confirm it")
        if reason.is_failure:
            raise HandflowError(f"the broker {self._address.host} refused it: {reason}")

    def _on_reply(self, client: object, userdata: object, number: int, reason: Any, properties: object) -> None:
        with self._replied:
            self._replies[number] = reason
            self._settle(number)
            self._replied.notify_all()

    def _settle(self, number: int) -> None:
        """The reply to an unawaited message may come before its number has been noted."""
        if number in self._unawaited and number in self._replies:
            topic, reason = self._unawaited.pop(number), self._replies.pop(number)
            if reason.is_failure:
                _log.warning("the broker %s refused %s: %s", self._address.host, topic, reason)
