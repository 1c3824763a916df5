"""Each camera as a device in Home Assistant: its triggers, an event entity, and a switch that pauses it."""

import threading
from collections.abc import Callable, Iterator, Sequence

from handflow.actions.home_assistant import Config, announce, config_topic, device_config, trigger_config
from handflow.actions.mqtt import Broker, gesture_topic, topic_of
from handflow.actions.plan import MqttSettings
from handflow.serve.camera import State
from handflow.serve.config import CameraConfig

ONLINE, OFFLINE, ON, OFF = "online", "offline", "ON", "OFF"  # Home Assistant's defaults.
CATCHING_UP_SECONDS = 2  # The longest that a broker may hold the cameras up.
_AS_EVENT = '{ "event_type": {{ value_json.label | tojson }}, "score": {{ value_json.score }} }'


class Devices:
    """`on_switch` is given a camera's name and whether it should watch, on the broker's thread."""

    def __init__(
        self, settings: MqttSettings, cameras: Sequence[CameraConfig], on_switch: Callable[[str, bool], None]
    ) -> None:
        self._node, self._on_switch = settings.device, on_switch
        self._availability = f"{topic_of(self._node)}/availability"
        self.broker = Broker(settings.broker, will=(self._availability, OFFLINE))
        configs = dict(config for camera in cameras for config in self._configs(camera))
        (ours,) = device_config(f"{self._node}/", "")["identifiers"]
        announce(self.broker, self._node, configs, lambda device: device["identifiers"][0].startswith(ours))
        self.broker.subscribe(f"{topic_of(self._node, '+')}/watching/set", self._switch)
        # A broker answers in order, so once our own word comes back, the switches that it had kept have come too.
        self._caught_up = threading.Event()
        self.broker.subscribe(self._availability, lambda *_: self._caught_up.set())
        self.broker.retain(self._availability, ONLINE)

    def wait_for_switches(self) -> None:
        """Until `on_switch` has been told of those that the broker has kept."""
        self._caught_up.wait(CATCHING_UP_SECONDS)

    def show(self, camera: str, state: State) -> None:
        topic = topic_of(self._node, camera)
        self.broker.retain(f"{topic}/availability", ONLINE if state is State.WATCHING else OFFLINE)
        self.broker.retain(f"{topic}/watching", OFF if state is State.PAUSED else ON)

    def _switch(self, topic: str, payload: bytes, retained: bool) -> None:
        if (wish := payload.decode(errors="replace").upper()) in (ON, OFF):
            self._on_switch(topic.split("/")[2], wish == ON)

    def _configs(self, camera: CameraConfig) -> Iterator[tuple[str, Config]]:
        name, topic, gestures = camera.name, topic_of(self._node, camera.name), camera.model.labels
        device = device_config(f"{self._node}/{name}", name)
        for gesture in gestures:
            trigger = trigger_config(device, topic, gesture)
            yield config_topic("device_automation", self._node, f"{name}--{gesture}"), trigger
        event = {
            "name": "Gesture",
            "unique_id": gesture_topic(topic),
            "state_topic": gesture_topic(topic),
            "event_types": gestures,
            "value_template": _AS_EVENT,
            "availability": [{"topic": self._availability}, {"topic": f"{topic}/availability"}],
            "availability_mode": "all",
            "device": device,
        }
        yield config_topic("event", self._node, name), event
        switch = {
            "name": "Watching",
            "unique_id": f"{topic}/watching",
            "state_topic": f"{topic}/watching",
            "command_topic": f"{topic}/watching/set",
            "retain": True,  # So that a pause outlasts a restart.
            "availability_topic": self._availability,
            "device": device,
        }
        yield config_topic("switch", self._node, name), switch
