import json
import queue
import socket
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from media import cli, records

from handflow import Event
from handflow.actions.dispatcher import Dispatcher
from handflow.actions.plan import plan_of, read_plan


@pytest.fixture
def watch(tmp_path, swipe_clip):
    def run(text, *options):
        (tmp_path / "actions.toml").write_bytes(text.encode())
        return cli("watch", swipe_clip, "--actions", tmp_path / "actions.toml", "--json", *options)

    return run


def python(program, *arguments):
    return json.dumps([sys.executable, "-c", program, *map(str, arguments)])


def event(label, at=0):
    return Event(label, 0.9, at, at, at)


def test_a_command_gets_its_arguments_as_they_are_and_finishes_before_exit(watch, tmp_path, capfd):
    program = """import os, sys, time
time.sleep(0.5)
print("noise")
open(sys.argv[1], "w").write(sys.argv[2] + os.environ["HANDFLOW_GESTURE"])"""
    result = watch(f"\ufeff[Swipe_Left]\r\nRun = {python(program, tmp_path / 'out', '$HOME; * ')}\r\n")
    assert [each["label"] for each in records(result)] == ["swipe_left"]
    assert (tmp_path / "out").read_text() == "$HOME; * swipe_left"
    assert "noise" not in capfd.readouterr().out


def test_actions_are_told_the_source(watch, hook, tmp_path, swipe_clip):
    program = "import os; open('out', 'w').write(os.environ['HANDFLOW_CAMERA'])"
    watch(f'[swipe_left]\nrun = {python(program)}\nwebhook = "{hook.url}/hook"')
    assert (tmp_path / "out").read_text() == hook.bodies[0]["camera"] == str(swipe_clip)


def test_a_command_s_relative_paths_start_at_the_actions_file(watch, tmp_path):
    (tmp_path / "note.sh").write_text('#!/bin/sh\ntouch "$1"')
    (tmp_path / "note.sh").chmod(0o700)
    watch('[swipe_left]\nrun = ["./note.sh", "noted"]')
    assert (tmp_path / "noted").exists()


def test_an_action_that_is_switched_off_does_nothing_and_its_gesture_need_not_exist(watch):
    off = 'run = []\nwebhook = ""\nheaders.A = "b"\nmqtt = false\npayload = "ON"\n'
    result = watch(f'[gone]\n{off}[swipe_left]\nkey = "a"\n{off}', "--dry-run")
    assert result.stderr == "swipe_left: would do: key a\n"


def test_a_dry_run_says_what_it_would_do_and_does_nothing(watch, tmp_path):
    result = watch(
        f"[swipe_left]\nrun = {python('import sys; open(sys.argv[1], chr(119))', tmp_path / 'out')}", "--dry-run"
    )
    assert "swipe_left: would do: run" in result.stderr
    assert not (tmp_path / "out").exists()


def test_a_failing_action_is_reported(watch):
    assert "failed: it exited with code 3" in watch(f"[swipe_left]\nrun = {python('exit(3)')}").stderr


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[swipe_lft]\nrun = ["true"]', "unknown gesture swipe_lft; choose from swipe_left, swipe_right"),
        ('[wave]\nrnu = ["true"]', "[wave]: unknown field rnu; choose from run, key, webhook"),
        ('wake = "hello"', "wake: unknown gesture hello"),
        ("cooldwn = 1", "Did you mean cooldown?"),
        ('[wave]\nrun = "playerctl next"', "give a list of arguments"),
        ('[wave]\nrun = ["no such program"]', "give each argument as its own item"),
        ('[wave]\nrun = ["true"]\nwake = "wave"', "wake is a setting, and goes above the first table"),
        ("[wave]\ncooldown = 1", "has no action"),
        ('[wave]\nwebhook = "file:///etc/passwd"', "starts with http"),
        ('[wave]\nwebhook = "http://127.0.0.1/${NOT_SET_ANYWHERE}"', "NOT_SET_ANYWHERE is not set"),
        ('broker = "mqtt://me:hunter2@127.0.0.1"\n[wave]\nmqtt = true', "a login in HANDFLOW_MQTT_USERNAME"),
        ('[wave]\nmqtt = "lights/#"', "no # or +"),
        ("", "gives no gesture an action"),
        ('# To do.\nwake = "wave"\n[wave]\nkey = ""', "gives no gesture an action"),
        ('[wave]\nrun = ["true"]\nheaders.A = "b"', "go with a webhook"),
        ('[wave]\nmqtt = true\npayload = "ON"', "goes with an mqtt topic"),
        ('[wave]\nrun = ["./actions.toml"]', "actions.toml is not executable"),
        ("[wave", "is not valid TOML"),
        ("cooldown = 0,5", "Decimals take a point"),
        ('[wave]\nrun = ["true", "C:\\temp\\notes"]', "a path with backslashes in single quotes"),
        ('[wave]\nrun = ["true"]\nRun = ["false"]', "run is given twice"),
        ('[wave]\nrun = ["true"]\nWake = "wave"', "Wake is a setting"),
        ('broker = "home..local"\n[wave]\nmqtt = true', "give the broker as"),
        pytest.param("#" * 1_000_001, "limit of 1 MB", id="large"),
    ],
)
def test_the_file_is_checked_before_watching(watch, text, cause):
    result = watch(text)
    assert (result.exit_code, result.stdout) == (1, "")
    assert cause in result.stderr
    assert "hunter2" not in result.stderr


def test_a_file_as_people_save_it_gives_the_same_plan(tmp_path):
    def plan(text):
        (tmp_path / "actions.toml").write_bytes(text.encode())
        return read_plan(tmp_path / "actions.toml", ["caf\xe9 au lait", "आओ"])

    clean = plan('wake = "आओ"\n["caf\xe9 au lait"]\nrun = ["tools\\\\new"]')
    assert clean == plan("\ufeff# Mine\r\n\r\nWAKE='आओ '\r\n[ 'Cafe\u0301\xa0au lait' ]\r\n\tRun=['tools\\new',]\r\n")


def test_a_label_reaches_a_command_only_as_text(tmp_path):
    label = f"$(touch {tmp_path}/a); `touch {tmp_path}/b` %PATH% {{label}} \"'"
    program = "import os, sys; open(sys.argv[1], 'w').write(os.environ['HANDFLOW_GESTURE'])"
    document = {label: {"run": [sys.executable, "-c", program, str(tmp_path / "out")]}}
    with Dispatcher(plan_of(document, [label], ""), "") as dispatcher:
        dispatcher.handle(event(label), "")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out": label}


def acted(document, *events):
    dispatcher = Dispatcher(plan_of(document, ["up", "wave"], ""), "", dry_run=True)
    return [at for label, at in events if dispatcher.handle(event(label, at), "", "file").started]


def test_cooldown():
    ups = [("up", at) for at in (0, 1, 2.1, 3, 4.2)]
    assert acted({"cooldown": 2, "up": {"run": ["true"]}}, *ups) == [0, 2.1, 4.2]
    assert acted({"cooldown": 2, "up": {"run": ["true"], "cooldown": 0}}, *ups) == [0, 1, 2.1, 3, 4.2]


def test_a_wake_gesture_opens_a_window_that_each_action_extends():
    events = ("up", 0), ("wave", 1), ("up", 3), ("up", 5.5), ("up", 9)
    assert acted({"wake": "wave", "awake": 3, "up": {"run": ["true"]}}, *events) == [3, 5.5]


@pytest.fixture
def hook():
    """Holds /slow until `release` is set, and refuses /gone."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.bodies.append(body)
            if self.path == "/slow":
                server.release.wait(20)
            server.posts.put((self.path, self.headers["Authorization"], body["label"]))
            self.send_response(404 if self.path.startswith("/gone") else 204)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.posts, server.release, server.url = (
            queue.Queue(),
            threading.Event(),
            f"http://127.0.0.1:{server.server_port}",
        )
        server.bodies = []
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("path", ["/hook", "/gone"])
def test_a_webhook_is_posted_with_secrets_that_stay_out_of_the_output(watch, hook, monkeypatch, path):
    monkeypatch.setenv("SECRET", "hunter2")
    result = watch(
        f'[swipe_left]\nwebhook = "{hook.url}{path}/${{SECRET}}"\nheaders.Authorization = "Bearer ${{SECRET}}"'
    )
    assert hook.posts.get_nowait() == (f"{path}/hunter2", "Bearer hunter2", "swipe_left")
    assert ("answered 404" in result.stderr) == (path == "/gone")
    assert "hunter2" not in result.output


def test_a_stuck_action_holds_up_neither_recognition_nor_other_actions(hook):
    document = {"up": {"webhook": f"{hook.url}/slow"}, "wave": {"webhook": f"{hook.url}/quick"}}
    with Dispatcher(plan_of(document, ["up", "wave"], ""), "") as dispatcher:
        dispatcher.handle(event("up"), "")
        dispatcher.handle(event("wave"), "")
        assert hook.posts.get(timeout=10)[0] == "/quick"
        hook.release.set()
    assert hook.posts.get_nowait()[0] == "/slow"


def test_a_webhook_goes_through_a_proxy_only_when_its_table_says_so(watch, hook, monkeypatch):
    """The server gets a whole URL when it is asked as a proxy."""
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", hook.url)
    monkeypatch.setenv("all_proxy", hook.url.replace("http", "socks5"))
    table = f'[swipe_left]\nwebhook = "{hook.url}/hook"\n'
    watch(table)
    assert hook.posts.get_nowait()[0] == "/hook"
    watch(table + 'proxy = "${http_proxy}"')
    assert hook.posts.get_nowait()[0] == f"{hook.url}/hook"
    assert "a proxy's URL starts with http" in watch(table + 'proxy = "${all_proxy}"').stderr


def test_a_webhook_that_cannot_be_reached_says_why(watch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        result = watch(f'[swipe_left]\nwebhook = "http://127.0.0.1:{deaf.getsockname()[1]}/hunter2"')
    assert "webhook to 127.0.0.1 failed: Connection refused" in result.stderr
    assert "hunter2" not in result.output
