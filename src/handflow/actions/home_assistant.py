"""The retained MQTT messages from which Home Assistant learns of devices."""

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any

from handflow.actions.mqtt import Broker, gesture_topic, topic_of

DISCOVERY_PREFIX = "homeassistant"

Config = dict[str, Any]


def announce_triggers(broker: Broker, device: str, gestures: Iterable[str], remove_others: bool) -> None:
    """For an actions file, which is one device."""
    identity = device_config(device, device)
    configs = {
        config_topic("device_automation", device, gesture): trigger_config(identity, topic_of(device), gesture)
        for gesture in gestures
    }
    announce(broker, device, configs, lambda other: remove_others and other == identity)


def announce(broker: Broker, node: str, configs: Mapping[str, Config], is_ours: Callable[[Config], bool]) -> None:
    """What an earlier run left under the node is withdrawn, if its device `is_ours`: others may use the name too."""

    def withdraw_if_outdated(topic: str, payload: bytes, retained: bool) -> None:
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            if retained and topic not in configs and is_ours(json.loads(payload)["device"]):
                broker.retain(topic, "")

    broker.subscribe(f"{DISCOVERY_PREFIX}/+/{node}/+/config", withdraw_if_outdated)
    for topic, config in configs.items():
        broker.retain(topic, json.dumps(config))


def config_topic(component: str, node: str, name: str) -> str:
    """Home Assistant allows only these characters in it."""
    plain = re.sub(r"[^a-zA-Z0-9_-]", "_", name)
    object_id = name if plain == name else f"{plain}_{hashlib.sha256(name.encode()).hexdigest()[:8]}"
    return f"{DISCOVERY_PREFIX}/{component}/{node}/{object_id}/config"


def device_config(identifier: str, name: str) -> Config:
    return {"identifiers": [f"handflow_{identifier}"], "name": name, "model": "handflow"}


def trigger_config(device: Config, device_topic: str, gesture: str) -> Config:
    return {
        "automation_type": "trigger",
        "topic": gesture_topic(device_topic),
        "type": "gesture",
        "subtype": gesture,
        "value_template": "{{ value_json.label }}",
        "payload": gesture,
        "device": device,
    }
