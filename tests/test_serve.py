import json
import queue
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import cv2
import jinja2
import numpy as np
import pytest
from media import COMMAND, cli, needs, write_video
from paho.mqtt import publish
from servers import free_port, mosquitto, rtsp_camera
from service_rig import PATIENCE_SECONDS, get, running, states, subscribed, until, written
from test_cameras import FakeCamera

from handflow import Adjustment, Hand
from handflow.actions.mqtt import Broker
from handflow.runtime.hands import following
from handflow.runtime.hands.session import HandSession
from handflow.runtime.palm_flow import PalmPatch
from handflow.serve import devices
from handflow.video import live

ROOT = Path(__file__).parent.parent
CAMERA = "[cameras.hall]\nsource = 0\n"


@pytest.fixture(autouse=True)
def _patient(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
    monkeypatch.setattr(live, "RETRY_SECONDS", 0.05)
    monkeypatch.setattr(live, "LONGEST_RETRY_SECONDS", 0.5)
    monkeypatch.setattr(live, "MOST_LAG_SECONDS", 30)  # For a busy machine.


@pytest.fixture
def _unseen_hand(monkeypatch):
    """A made-up hand moves, though the picture does not."""
    monkeypatch.setattr(PalmPatch, "shift_in", lambda self, picture, detected: detected)


@pytest.fixture
def broker(monkeypatch, tmp_path):
    """Its port, and a queue of all that it carries."""
    needs("mosquitto_passwd")
    monkeypatch.setenv("HANDFLOW_MQTT_USERNAME", "me")
    monkeypatch.setenv("HANDFLOW_MQTT_PASSWORD", "hunter2")
    with mosquitto(tmp_path, port := free_port()) as messages:
        yield port, messages


def up_to(messages, *wanted):
    """All that came, until each wanted topic and payload had."""
    seen = []
    while not set(wanted) <= set(seen):
        seen.append(messages.get(timeout=PATIENCE_SECONDS))
    return seen


def send(port, topic, payload, retain=False):
    publish.single(topic, payload, 1, retain, "127.0.0.1", port, auth={"username": "me", "password": "hunter2"})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "cameras: give a table such as [cameras.lounge]"),
        ("[cameras.hall]", "[cameras.hall]: source: give a stream's URL"),
        ("[cameras]\nhall = 1", "[cameras.hall]: must be a table"),
        ("[cameras.'a/b']\nsource = 0", "[cameras.a/b]: in its name, use letters"),
        ("[cameras.hall]\nsource = 'gone.mp4'", "[cameras.hall]: source: gone.mp4: no such file"),
        ("[cameras.hall]\nsource = 'rtsp://me:hunter2@127.0.0.1/${UNSET}'", "source: the environment variable UNSET"),
        (CAMERA + "sensitivty = 1", "[cameras.hall]: unknown field sensitivty"),
        (CAMERA + "sensitivity = 2", "[cameras.hall]: sensitivity: give a number from 0 to 1"),
        (CAMERA + "view = 'side'", "[cameras.hall]: unknown view 'side'"),
        (CAMERA + "models = ['letters']", "[cameras.hall]: models: "),
        (CAMERA + "models = []", "models: give a list"),
        (CAMERA + "zone = [0.8, 0, 0.2, 1]", "[cameras.hall]: zone: give its left, top, right and bottom"),
        (CAMERA + "zone = [0, 0, 640, 480]", "zone: give"),
        (CAMERA + "wake = 'hello'", "[cameras.hall]: wake: unknown gesture hello"),
        (CAMERA + "broker = 'localhost'", "broker is a setting, and goes above the first table"),
        ("wake = 'wave'\n" + CAMERA, "wake is a setting, and goes in a camera's own table"),
        (CAMERA + "actions.wav.run = ['true']", "[cameras.hall.actions.wav]: unknown gesture wav"),
        (CAMERA + "actions.wave.run = ['no-such']", "[cameras.hall.actions.wave]: there is no program no-such"),
        (CAMERA + "dials.lamp.turns = 0", "[cameras.hall.dials.lamp]: turns: give a number above 0"),
        (CAMERA + "dials.lamp.increase.run = 'x'", "[cameras.hall.dials.lamp.increase]: run: give a list"),
        (CAMERA + "sliders.lamp.axis = 'y'", "[cameras.hall.sliders.lamp]: axis: choose from"),
        (CAMERA + "models = ['shapes']\npointer = {}", "pointer: unknown pose fist; add the model poses"),
        ("broker = 'mqtt://me:hunter2@127.0.0.1'\n" + CAMERA, "broker: give the broker as"),
        ("listen = '8765'\n" + CAMERA, "listen: give an address and a port"),
        ("listen = '0.0.0.0:8765'\n" + CAMERA, "token: is needed"),
        ("listen = '0.0.0.0:8765'\ntoken = ' '\n" + CAMERA, "token: is empty"),
        ("listen = '[::1]:8765'\ntoken = ['hunter2']\n" + CAMERA, "token: "),
        ("listen = '[::1]:8765'\norigins = ['*']\n" + CAMERA, "origins: give a scheme"),
    ],
)
def test_a_mistake_is_named_with_its_key(tmp_path, text, cause):
    result = cli("serve", written(tmp_path, text), "--check")
    assert (result.exit_code, result.stdout) == (1, "")
    assert cause in result.stderr
    assert "hunter2" not in result.stderr


def test_checking_opens_nothing(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        path = written(
            tmp_path, f"listen = '{address}'\nbroker = '{address}'\ncameras.hall.source = 'rtsp://{address}'"
        )
        assert cli("serve", path, "--check").exit_code == 0
        assert "listen: Address already in use" in cli("serve", path).stderr
        taken.setblocking(False)
        with pytest.raises(BlockingIOError):
            taken.accept()


def test_the_kiosk_s_file_is_in_order():
    assert cli("serve", ROOT / "examples" / "kiosk" / "kiosk.toml", "--check").exit_code == 0


def test_two_cameras_each_act_once_a_gesture_though_one_starts_late_and_restarts(tmp_path, broker, swipe_frames):
    """The performer is in the picture's left half. `window` sees the same as `hall`, but its zone is the right half."""
    (port, messages), still = broker, swipe_frames[0][0]
    images = [still] * 45 + [image for image, _ in swipe_frames] + [swipe_frames[-1][0]] * 15
    frames = [(np.hstack([image, still]), index / 30) for index, image in enumerate(images)]
    clips, ports = {}, {}
    for name in ("hall", "porch"):
        (tmp_path / name).mkdir()
        clips[name] = write_video(tmp_path / name / "cam.ts", frames, max_b_frames=0, gop_size=30)
        ports[name] = free_port()
    zones = {"hall": [0, 0, 0.5, 1], "porch": [0, 0, 0.5, 1], "window": [0.5, 0, 1, 1]}
    text = f"broker = '127.0.0.1:{port}'\n" + "".join(
        f"[cameras.{name}]\nsource = 'rtsp://127.0.0.1:{ports.get(name, ports['hall'])}/cam'\nzone = {zone}\n"
        f"actions.swipe_left = {{mqtt = '{name}/light', payload = 'TOGGLE'}}\n"
        for name, zone in zones.items()
    )
    with ExitStack() as stack:
        stack.enter_context(rtsp_camera(clips["hall"], ports["hall"], once=True))
        with running(written(tmp_path, text)):
            seen = up_to(messages, ("hall/light", "TOGGLE"), ("handflow/handflow/window/availability", "online"))
            for _ in range(2):
                with rtsp_camera(clips["porch"], ports["porch"], once=True):
                    seen += up_to(messages, ("porch/light", "TOGGLE"))
    seen += up_to(messages, ("handflow/handflow/availability", "offline"))
    assert [topic for topic, _ in seen if topic.endswith("/light")] == ["hall/light", "porch/light", "porch/light"]
    reported = [(topic, json.loads(payload)) for topic, payload in seen if topic.endswith("/gesture")]
    assert [(topic, each["camera"], each["label"]) for topic, each in reported] == [
        (f"handflow/handflow/{name}/gesture", name, "swipe_left") for name in ("hall", "porch", "porch")
    ]


def test_cooldown_and_wake_belong_to_each_camera(tmp_path, swipe_clip):
    program = json.dumps([sys.executable, "-c", "import os; open(os.environ['HANDFLOW_CAMERA'], 'x')"])
    table = f"source = '{swipe_clip}'\ncooldown = 600\nactions.swipe_left.run = {program}\n"
    text = f"[cameras.a]\n{table}[cameras.'b 2']\n{table}[cameras.asleep]\n{table}wake = 'wave'"
    with running(written(tmp_path, text)) as service:
        reports = [service.seen.get(timeout=PATIENCE_SECONDS) for _ in range(3)]
    assert {each.camera: each.outcome.hindrance for each in reports} == {
        "a": "",
        "b 2": "",
        "asleep": "wave must come first",
    }
    assert {path.name for path in tmp_path.iterdir()} == {"a", "b 2", "home.toml"}


def test_without_a_broker_in_the_file_none_is_contacted(tmp_path, monkeypatch):
    monkeypatch.setattr(Broker, "start", lambda _: pytest.fail("it connected"))
    with running(written(tmp_path, "device = 'home'\ncameras.hall.source = 'unplugged'")):
        pass


@pytest.mark.usefixtures("_unseen_hand")
def test_a_slider_reaches_the_broker_and_the_feed(tmp_path, broker, swipe_clip, monkeypatch):
    """The hand is made up, and keeps rising."""
    (broker_port, messages), port = broker, free_port()
    monkeypatch.setattr(HandSession, "hands", property(lambda self: [Hand(7, 0.5, 0.9 - self.stepped_at / 5, 0.1)]))
    monkeypatch.setattr(HandSession, "poses_in", lambda *_: {7: {"victory": 1}})
    text = f"listen = '127.0.0.1:{port}'\nbroker = '127.0.0.1:{broker_port}'\n[cameras.hall]\n"
    slider = "sliders.lamp = {start = 100, mqtt = 'lamp/set', payload = '{\"level\": {value}}', increase.mqtt = true}"
    with (
        running(written(tmp_path, f"{text}source = 'unplugged'")) as service,
        subscribed(port, "?controls=1") as events,
    ):
        written(tmp_path, f"{text}source = '{swipe_clip}'\n{slider}")
        service.request_reload()
        reading = next(record for kind, record in events if kind == "controls")
        seen = up_to(messages, ("lamp/set", '{"level": 100}'))
    seen += up_to(messages, ("handflow/handflow/availability", "offline"))
    assert (reading["camera"], reading["control"], reading["value"]) == ("hall", "lamp", 100)
    assert json.loads(dict(seen)["handflow/handflow/hall/control/lamp"])["change"] == 5


@pytest.mark.parametrize("cause", ["loss", "pause", "reload"])
def test_a_drag_is_released_however_its_camera_goes(tmp_path, broker, monkeypatch, cause):
    (broker_port, _), port, camera = broker, free_port(), FakeCamera(10**9)
    monkeypatch.setattr(cv2, "VideoCapture", lambda _: camera)
    monkeypatch.setattr(following, "STILL_SCENE_SECONDS", 0)  # The hand is made up, and the picture is still.
    monkeypatch.setattr(HandSession, "hands", [Hand(7, 0.5, 0.5, 0.1)])
    monkeypatch.setattr(HandSession, "poses_in", lambda *_: {7: {"fist": 1}})
    text = f"listen = '127.0.0.1:{port}'\nbroker = '127.0.0.1:{broker_port}'\n{CAMERA}"
    with running(written(tmp_path, text + "pointer = {}")) as service, subscribed(port, "?controls=1") as events:
        readings = (record for kind, record in events if kind == "controls")
        held = next(each for each in readings if each["pressed"])
        if cause == "loss":
            camera.read = lambda: (False, None)
        elif cause == "pause":
            send(broker_port, "handflow/handflow/hall/watching/set", "OFF")
        else:
            written(tmp_path, text)
            service.request_reload()
        release = next(each for each in readings if not each["pressed"])
    assert (release["hand"], release["x"], release["y"]) == (None, held["x"], held["y"])


@pytest.mark.usefixtures("_unseen_hand")
def test_a_value_outlasts_a_reload_unless_its_scale_changes(tmp_path, swipe_clip, monkeypatch):
    """The hand is made up, and rises for the first second."""
    rising = property(lambda self: [Hand(7, 0.5, 0.9 - min(self.stepped_at, 1) / 10, 0.1)])
    monkeypatch.setattr(HandSession, "hands", rising)
    monkeypatch.setattr(HandSession, "poses_in", lambda *_: {7: {"victory": 1}})
    text = f"[cameras.hall]\nsource = '{swipe_clip}'\nmodels = ['poses']\nsliders.lamp = "

    def next_value(service):
        while not isinstance(about := service.seen.get(timeout=PATIENCE_SECONDS).about, Adjustment):
            pass
        return about.value

    # One step is over half of the rise, so each playing makes exactly one.
    with running(written(tmp_path, text + "{start = 0, step = 15}")) as service:
        values = [next_value(service)]
        for slider in ("{start = 0, step = 15, rate = 5}", "{start = 1, step = 15}"):
            written(tmp_path, text + slider)
            service.request_reload()
            values.append(next_value(service))
    assert values == [15, 30, 16]


def test_a_paused_camera_is_never_opened_whether_the_broker_is_there_or_not(tmp_path, broker, monkeypatch):
    (broker_port, _), port, opened = broker, free_port(), []
    monkeypatch.setattr(cv2, "VideoCapture", lambda index: opened.append(index) or FakeCamera(10**9))
    send(broker_port, "handflow/handflow/hall/watching/set", "OFF", retain=True)
    for address, patience in ((broker_port, PATIENCE_SECONDS), (free_port(), 0)):
        monkeypatch.setattr(devices, "CATCHING_UP_SECONDS", patience)
        text = f"listen = '127.0.0.1:{port}'\nbroker = '127.0.0.1:{address}'\n{CAMERA}[cameras.porch]\nsource = 1"
        with running(written(tmp_path, text)):
            until(lambda: states(port)["porch"] == "watching")
            assert states(port)["hall"] == "paused"
    assert opened == [1, 1]


def test_a_camera_that_is_down_is_tried_ever_less_often_and_its_url_is_not_shown(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("KEY", "hunter2")
    with socket.create_server(("127.0.0.1", 0)) as rude:
        rude.settimeout(PATIENCE_SECONDS)
        port, tries = free_port(), []
        text = f"listen = '127.0.0.1:{port}'\ncameras.hall.source = 'rtsp://127.0.0.1:{rude.getsockname()[1]}/${{KEY}}'"
        with running(written(tmp_path, text)):
            while len(tries) < 10:
                rude.accept()[0].close()
                tries.append(time.monotonic())
            health = get(f"http://127.0.0.1:{port}/health").json()
    assert tries[-1] - tries[-2] > 0.25
    assert health == {"status": "degraded", "cameras": {"hall": {"state": "down"}}, "broker": None}
    assert [re.sub("opened: .*;", "opened;", each) for each in caplog.messages] == [
        "hall: cannot be opened; trying again"
    ]


def test_home_assistant_gets_a_device_whose_switch_pauses_the_camera(tmp_path, broker, swipe_clip, commands):
    port, messages = broker
    left_over = {"device": {"identifiers": ["handflow_home/attic"]}}
    send(port, "homeassistant/switch/home/attic/config", json.dumps(left_over), retain=True)
    send(port, "homeassistant/switch/home/theirs/config", '{"device": {"identifiers": ["theirs"]}}', retain=True)
    send(port, "handflow/home/küche/watching/set", "OFF", retain=True)
    up_to(messages, ("handflow/home/küche/watching/set", "OFF"))
    text = f"broker = '127.0.0.1:{port}'\ndevice = 'home'\n[cameras.'küche']\nsource = '{swipe_clip}'"
    with running(written(tmp_path, text)) as service:
        seen = up_to(messages, ("homeassistant/switch/home/attic/config", ""), ("handflow/home/küche/watching", "OFF"))
        configs = {topic: json.loads(text) for topic, text in seen if topic.endswith("/config") and text}
        (event,), (switch,), triggers = (
            [config for topic, config in configs.items() if topic.split("/")[1] == component]
            for component in ("event", "switch", "device_automation")
        )
        with pytest.raises(queue.Empty):
            service.seen.get(timeout=swipe_seconds(commands, swipe_clip) + 0.3)
        send(port, switch["command_topic"], "ON")
        seen += up_to(messages, (switch["state_topic"], "ON"))
        while (message := messages.get(timeout=PATIENCE_SECONDS))[0] != event["state_topic"]:
            seen.append(message)

    def rendered(config):
        return jinja2.Template(config["value_template"]).render(value_json=json.loads(message[1]))

    assert all(re.fullmatch(r"homeassistant/\w+/home/[\w-]+/config", topic, re.ASCII) for topic in configs)
    assert "homeassistant/switch/home/theirs/config" not in dict(seen)
    assert {json.dumps(each["device"]) for each in configs.values()} == {json.dumps(switch["device"])}
    assert [each["subtype"] for each in triggers] == event["event_types"] == list(commands.labels)
    assert [each["subtype"] for each in triggers if rendered(each) == each["payload"]] == ["swipe_left"]
    assert json.loads(rendered(event))["event_type"] == "swipe_left"
    assert event["unique_id"] != switch["unique_id"]
    example = (ROOT / "examples" / "home" / "automation.yaml").read_text().replace("handflow/lounge", "home/küche")
    assert all(triggers[0][field] in example for field in ("topic", "value_template"))
    assert all((each["topic"], "online") in seen for each in event["availability"])


def swipe_seconds(commands, clip):
    return next(commands.watch(clip)).at


def test_sighup_reloads_a_good_file_and_not_a_bad_one_and_a_killed_service_goes_offline(tmp_path, broker, swipe_clip):
    (broker_port, messages), port = broker, free_port()
    settings = f"listen = '127.0.0.1:{port}'\nbroker = '127.0.0.1:{broker_port}'\n"
    path = written(tmp_path, settings + "cameras.old.source = 'unplugged'")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*COMMAND, "serve", path], **pipes) as process, ExitStack() as stack:
        stack.callback(process.kill)

        def reload(text, reply):
            written(tmp_path, text)
            process.send_signal(signal.SIGHUP)
            assert any(reply in line for line in process.stderr)

        assert any("Watching old" in line for line in process.stderr)
        reload(settings + "cameras.new.sauce = 0", "was not reloaded")
        reload(f"listen = '127.0.0.1:{broker_port}'\ncameras.new.source = 'unplugged'", "was not reloaded")
        assert list(states(port)) == ["old"]
        with subscribed(port) as events:
            reload(settings + f"cameras.new.source = '{swipe_clip}'", "was reloaded")
            kind, event = next(events)
        assert (kind, event["camera"], event["label"]) == ("message", "new", "swipe_left")
        assert "new: mqtt to handflow/handflow/new/gesture" in process.stdout.readline()
        until(lambda: states(port) == {"new": "ended"})
        up_to(messages, ("homeassistant/switch/handflow/old/config", ""))
        process.kill()
        up_to(messages, ("handflow/handflow/availability", "offline"))
