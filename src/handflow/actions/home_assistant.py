"""The retained MQTT messages from which Home Assistant learns each gesture as a device trigger."""

import hashlib
import json
import re
from collections.abc import Iterable
from contextlib import suppress

DISCOVERY_PREFIX = "homeassistant"


class Triggers:
    def __init__(self, device: str, event_topic: str, gestures: Iterable[str]) -> None:
        self._device = {"identifiers": [f"handflow_{device}"], "name": device, "model": "handflow"}
        self.topic_filter = f"{DISCOVERY_PREFIX}/device_automation/{device}/+/config"
        self.messages = {
            self.topic_filter.replace("+", _object_id(gesture)): json.dumps(
                {
                    "automation_type": "trigger",
                    "topic": event_topic,
                    "type": "gesture",
                    "subtype": gesture,
                    "value_template": "{{ value_json.label }}",
                    "payload": gesture,
                    "device": self._device,
                }
            )
            for gesture in gestures
        }

    def is_outdated(self, topic: str, payload: bytes) -> bool:
        """Another program may use the same device name, and its triggers are not ours to remove."""
        with suppress(ValueError, KeyError, TypeError):
            return topic not in self.messages and json.loads(payload)["device"] == self._device
        return False


def _object_id(label: str) -> str:
    """Home Assistant allows only these characters in a discovery topic."""
    plain = re.sub(r"[^a-zA-Z0-9_-]", "_", label)
    return label if plain == label else f"{plain}_{hashlib.sha256(label.encode()).hexdigest()[:8]}"
