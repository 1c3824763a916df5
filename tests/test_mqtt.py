import json
import queue
import socketserver
import subprocess
import threading
import time

import pytest
from media import cli, needs
from paho.mqtt import publish
from servers import free_port, mosquitto

from handflow import Event
from handflow.actions.dispatcher import Dispatcher
from handflow.actions.plan import plan_of

LOGIN = {"username": "me", "password": "hunter2"}


@pytest.fixture
def watch(tmp_path, swipe_clip):
    def run(text):
        (tmp_path / "actions.toml").write_text(text)
        return cli("watch", swipe_clip, "--actions", tmp_path / "actions.toml")

    return run


def event(label):
    return Event(label, 0.9, 0, 0, 0)


def failures_of(document, **options):
    """When `up` is made once."""
    with Dispatcher(plan_of(document, ["up", "down"], ""), "", **options) as dispatcher:
        dispatcher.handle(event("up"), "")
    return dispatcher.failures


@pytest.fixture
def port(monkeypatch):
    needs("mosquitto_passwd")
    monkeypatch.setenv("HANDFLOW_MQTT_USERNAME", "me")
    monkeypatch.setenv("HANDFLOW_MQTT_PASSWORD", "hunter2")
    return free_port()


def test_mqtt_announces_a_device_trigger_and_then_fires_it(watch, tmp_path, port):
    with mosquitto(tmp_path, port) as messages:
        watch(f'broker = "127.0.0.1:{port}"\ndevice = "sofa"\n[swipe_left]\nmqtt = true')
        (config_topic, config), (topic, payload) = messages.get(timeout=10), messages.get(timeout=10)
    config = json.loads(config)
    assert config_topic == "homeassistant/device_automation/sofa/swipe_left/config"
    assert (config["automation_type"], config["type"], config["subtype"]) == ("trigger", "gesture", "swipe_left")
    assert config["device"]["identifiers"] == ["handflow_sofa"]
    assert (topic, json.loads(payload)["label"]) == (config["topic"], config["payload"])


def test_mqtt_reconnects_when_the_broker_comes_back(tmp_path, port):
    document = {"broker": f"mqtt://127.0.0.1:{port}", "cooldown": 0, "up": {"mqtt": "lamp/set", "payload": "TOGGLE"}}
    with Dispatcher(plan_of(document, ["up"], ""), "") as dispatcher:
        for _ in range(2):
            with mosquitto(tmp_path, port) as messages:
                dispatcher.handle(event("up"), "")
                assert messages.get(timeout=10) == ("lamp/set", "TOGGLE")
            time.sleep(0.2)


def test_events_that_queue_for_a_lost_broker_expire_together(port, monkeypatch):
    """If each had its own wait, the last would be sent long after its gesture, were the broker to come back."""
    monkeypatch.setattr("handflow.actions.mqtt.PATIENCE_SECONDS", 0.3)
    document = {"broker": f"127.0.0.1:{port}", "cooldown": 0, "up": {"mqtt": "lamp/set"}}
    with Dispatcher(plan_of(document, ["up"], ""), "") as dispatcher:
        for _ in range(30):
            dispatcher.handle(event("up"), "")
        while len(dispatcher.failures) < 2:
            time.sleep(0.01)
        time.sleep(0.6)
        assert len(dispatcher.failures) == 30


def test_a_refused_login_is_reported_without_the_password(watch, tmp_path, port, monkeypatch):
    monkeypatch.setenv("HANDFLOW_MQTT_PASSWORD", "hunter3")
    monkeypatch.setattr("handflow.actions.mqtt.PATIENCE_SECONDS", 1)
    with mosquitto(tmp_path, port):
        result = watch(f'broker = "127.0.0.1:{port}"\n[swipe_left]\nmqtt = true')
    assert "Not authorized" in result.stderr
    assert "is not connected" in result.stderr
    assert "hunter3" not in result.output


def test_a_publish_that_the_broker_denies_is_a_failure(watch, tmp_path, port):
    (tmp_path / "acl").write_text("user me\ntopic read #\ntopic write allowed\n")
    with mosquitto(tmp_path, port, f"acl_file {tmp_path / 'acl'}") as messages:
        denied, allowed = (
            failures_of({"broker": f"127.0.0.1:{port}", "up": {"mqtt": topic}}) for topic in ("denied", "allowed")
        )
        assert messages.get(timeout=10)[0] == "allowed"
        announced = watch(f'broker = "127.0.0.1:{port}"\n[swipe_left]\nmqtt = true')
    assert "refused homeassistant/device_automation/handflow/swipe_left/config: Not authorized" in announced.stderr
    assert (denied, allowed) == (["up: mqtt to denied failed: the broker 127.0.0.1 refused it: Not authorized"], [])


def test_a_tls_broker_is_used_only_once_its_certificate_is_trusted(tmp_path, port, monkeypatch):
    needs("openssl")
    key, certificate, secure = tmp_path / "key.pem", tmp_path / "certificate.pem", free_port()
    request = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=broker -addext"
    subprocess.run([*request.split(), "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate], check=True)
    document = {"broker": f"mqtts://127.0.0.1:{secure}", "up": {"mqtt": "lamp/set", "payload": "ON"}}
    with mosquitto(tmp_path, port, f"listener {secure} 127.0.0.1\ncertfile {certificate}\nkeyfile {key}") as messages:
        assert "its certificate is not trusted" in failures_of(document)[0]
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert failures_of(document) == []
        assert messages.get(timeout=10) == ("lamp/set", "ON")


def test_triggers_of_removed_gestures_are_withdrawn_but_not_by_a_trial_nor_another_program_s(tmp_path, port):
    def next_removed():
        while (message := messages.get(timeout=10))[1]:
            pass
        return message[0].split("/")[3]

    def removed():
        publish.single("end", qos=1, hostname="127.0.0.1", port=port, auth=LOGIN)
        seen = iter(lambda: messages.get(timeout=10), ("end", ""))
        return [topic.split("/")[3] for topic, payload in seen if not payload]

    settings, on = {"broker": f"127.0.0.1:{port}"}, {"mqtt": True}
    with mosquitto(tmp_path, port) as messages:
        foreign = "homeassistant/device_automation/handflow/foreign/config"
        publish.single(foreign, '{"device": {}}', 1, True, "127.0.0.1", port, auth=LOGIN)
        failures_of(settings | {"up": on, "down": on})
        failures_of(settings | {"up": on}, trial=True)
        failures_of(settings | {"up": on, "device": "other"})
        assert removed() == []
        failures_of(settings | {"up": on})
        assert next_removed() == "down"
        with Dispatcher(plan_of(settings | {"up": {"run": ["true"]}}, ["up"], ""), ""):
            assert next_removed() == "up"
        assert removed() == []


@pytest.mark.parametrize("refusal", [b"\x20\x02\x00\x01", b""], ids=["it says so", "it hangs up"])
def test_a_broker_without_mqtt_5_still_gets_messages(refusal):
    published = queue.Queue()

    class OldBroker(socketserver.StreamRequestHandler):
        def handle(self):
            while head := self.rfile.read(2):  # Each packet here is short enough for one byte of length.
                kind, body = head[0] >> 4, self.rfile.read(head[1])
                if kind == 1 and body[6] != 4:
                    self.wfile.write(refusal)
                    return
                if kind == 1:
                    self.wfile.write(b"\x20\x02\x00\x00")
                elif kind == 3:
                    published.put(body[8:])
                    self.wfile.write(b"\x40\x02" + body[6:8])

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), OldBroker) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        broker = f"127.0.0.1:{server.server_address[1]}"
        failures = failures_of({"broker": broker, "up": {"mqtt": "lamp", "payload": "ON"}})
        server.shutdown()
    assert (failures, published.get_nowait()) == ([], b"ON")
