import base64
import io
import json
import os
import socket
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace

import cv2
import httpx
import PIL.Image
import pytest
from media import moving_square, write_video
from starlette.testclient import TestClient
from studio_rig import running_studio
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

import handflow
from handflow import Hand
from handflow.datasets.layouts import read_dataset
from handflow.runtime.hands.session import HandSession
from handflow.studio import door
from handflow.studio.api import create_app
from handflow.studio.footage import EventFootage, Picture
from handflow.studio.progress import OverallProgress
from handflow.studio.project import Project
from handflow.studio.wording import for_page
from handflow.workflows.holding_out import CHECKING, LEARNING


@pytest.fixture(scope="module")
def studio(tmp_path_factory):
    with running_studio(tmp_path_factory.mktemp("studio") / "project") as running:
        yield running


@pytest.fixture
def api(studio):
    with httpx.Client(
        base_url=f"{studio.url}/api", headers={"authorization": f"Bearer {studio.token}"}, timeout=30
    ) as client:
        yield client


def live(studio, token=None, **options):
    return connect(
        studio.url.replace("http", "ws") + "/api/live", subprotocols=["handflow", token or studio.token], **options
    )


def send_frames(connection, frames):
    for image, seconds in frames:
        jpeg = base64.b64encode(cv2.imencode(".jpg", image[..., ::-1])[1]).decode()
        connection.send(json.dumps({"type": "frame", "seconds": seconds, "jpeg": jpeg}))


@pytest.mark.parametrize(
    "headers",
    [
        {"authorization": ""},
        {"authorization": "Bearer guess"},
        {"origin": "http://elsewhere.example"},
        {"origin": "null"},
        {"host": "elsewhere.example"},
    ],
)
def test_a_stranger_s_request_is_refused(api, studio, headers):
    assert api.post("gestures", json={"name": "intruder"}, headers=headers).status_code == 403
    assert not (studio.folder / "intruder").exists()


def test_a_stranger_s_websocket_is_refused(studio):
    port = int(studio.url.rpartition(":")[2])
    for options in (
        {"token": "guess"},
        {"origin": "http://elsewhere.example"},
        {"origin": f"http://127.0.0.1:{port + 1}"},
    ):
        with pytest.raises(InvalidStatus, match="403"):
            live(studio, **options)
    with socket.create_connection(("127.0.0.1", port)) as rebound, pytest.raises(InvalidStatus, match="403"):
        connect(f"ws://elsewhere.example:{port}/api/live", sock=rebound, subprotocols=["handflow", studio.token])


def test_the_page_is_public_and_holds_no_token(studio):
    page = httpx.get(studio.url)
    assert "handflow studio" in page.text
    assert studio.token not in page.text
    assert "default-src 'self'" in page.headers["content-security-policy"]


@pytest.mark.parametrize(
    "name", ["..", "../out", "/tmp/out", "a\\b", ".hidden", "", "model.handflow", "a\0b", "x" * 300]
)
def test_a_name_cannot_leave_the_project(api, studio, swipe_clip, name):
    before = sorted(studio.folder.parent.rglob("*"))
    assert api.post("gestures", json={"name": name}).status_code == 400
    assert api.post("uploads", params={"gesture": name}, content=swipe_clip.read_bytes()).status_code == 400
    assert api.post("take/remove", params={"gesture": name, "name": "project"}).status_code == 400
    assert api.post("take/restore", json={"ticket": name}).status_code == 400
    assert sorted(studio.folder.parent.rglob("*")) == before


def test_uploads_are_checked_and_a_mirrored_one_is_turned_round(api, studio, swipe_clip):
    assert "is not a video" in api.post("uploads", params={"gesture": "आओ"}, content=b"junk").json()["detail"]
    take = api.post("uploads", params={"gesture": "आओ", "mirrored": True}, content=swipe_clip.read_bytes()).json()
    assert [path.name for path in (studio.folder / "आओ").iterdir()] == [take["name"]]
    assert handflow.load().classify(studio.folder / "आओ" / take["name"]).label == "swipe_right"


def test_an_upload_past_the_limit_is_refused_before_it_is_sent(studio):
    host = studio.url.removeprefix("http://")
    with socket.create_connection(("127.0.0.1", int(host.partition(":")[2])), timeout=10) as connection:
        head = f"POST /api/uploads?gesture=a HTTP/1.1\r\nhost: {host}\r\nauthorization: Bearer {studio.token}\r\n"
        connection.sendall(f"{head}content-length: 600000000\r\nconnection: close\r\n\r\n".encode())
        assert b"limit of 500 MB" in connection.makefile("rb").read()


def test_a_server_that_lags_skips_to_the_newest_frame(studio, swipe_frames):
    flood = [(swipe_frames[index % 40][0], index / 10) for index in range(400)]
    with live(studio) as connection:
        connection.send(json.dumps({"type": "use", "model": "commands"}))
        send_frames(connection, flood)
        answered = [json.loads(connection.recv(10))["seconds"]]
        while answered[-1] < flood[-1][1]:
            answered.append(json.loads(connection.recv(10))["seconds"])
        connection.send("nonsense")
        assert json.loads(connection.recv(10))["type"] == "error"
    assert len(answered) < len(flood)


def test_try_is_sent_every_hand_with_its_place_in_the_whole_frame(tmp_path, swipe_frames, monkeypatch):
    monkeypatch.setattr(HandSession, "hands", [Hand(4, 0.5, 0.5, 0.2), Hand(7, 0, 1, 0.4)])
    client = TestClient(create_app(Project(tmp_path), "token", 1, None))
    with client.websocket_connect("ws://localhost:1/api/live", ["handflow", "token"]) as connection:
        connection.send_json({"type": "use", "model": "commands", "zone": [0.5, 0, 1, 0.5]})
        send_frames(SimpleNamespace(send=connection.send_text), swipe_frames[:1])
        hands = connection.receive_json()["hands"]
    assert hands == [{"id": 4, "x": 0.75, "y": 0.25, "size": 0.1}, {"id": 7, "x": 0.5, "y": 0.5, "size": 0.2}]


def test_editing_actions_keeps_what_was_written_by_hand(api, studio):
    (studio.folder / "actions.toml").write_text('# Mine.\n[wave]\nmqtt = "lamp/set"\npayload = "ON"\n')
    api.put("actions/binding", json={"gesture": "wave", "run": "echo 'a b'", "mqtt": True}).raise_for_status()
    assert (
        api.get("download/actions").text
        == '# Mine.\n[wave]\nmqtt = "lamp/set"\npayload = "ON"\nrun = ["echo", "a b"]\n'
    )


def test_editing_actions_keeps_their_spelling_their_privacy_and_a_gesture_called_wake(api, studio):
    path = studio.folder / "actions.toml"
    path.write_bytes('\ufeffBroker = "a"\r\n[wake]\r\nKey = "b"\r\n'.encode())
    path.chmod(0o600)
    forms = api.get("actions").json()
    assert (forms["settings"]["broker"], forms["bindings"]["wake"]["key"]) == ("a", "b")
    api.put("actions/settings", json={"broker": "c"}).raise_for_status()
    api.put("actions/binding", json={"gesture": "Wake", "key": "d"}).raise_for_status()
    assert path.read_bytes().decode() == '\ufeffBroker = "c"\r\n[wake]\r\nKey = "d"\r\n'
    assert path.stat().st_mode & 0o777 == 0o600


def test_files_that_a_file_manager_leaves_are_no_takes(api, studio):
    take = api.post("sketches", json={"gesture": "tick", "points": [[0, 0], [1, 1]]}).json()
    ticket = api.post("take/remove", params=take).json()
    for folder in (studio.folder / "tick", studio.folder / ".removed" / ticket / "tick"):
        for name in (".DS_Store", "Thumbs.db", "._a.svg"):
            (folder / name).write_text("junk")
    assert api.post("take/restore", json={"ticket": ticket}).json() == take
    assert "still has takes" in api.request("DELETE", "gestures", json={"name": "tick"}).text
    api.post("take/remove", params=take)
    api.request("DELETE", "gestures", json={"name": "tick"}).raise_for_status()
    assert "tick" not in api.get("project").json()["takes"]


def test_a_long_video_is_refused_before_it_is_encoded_and_a_large_request_unread(api, studio, tmp_path):
    video = write_video(tmp_path / "long.mp4", [(image, 10 * n) for n, (image, _) in enumerate(moving_square())])
    assert "limit of 120 s" in api.post("uploads", params={"gesture": "long"}, content=video.read_bytes()).text
    assert not (studio.folder / "long").exists()
    assert not list(studio.folder.glob(".handflow-draft*"))
    assert api.post("gestures", json={"name": "a" * 2**20}).status_code == 413


def test_a_kill_while_recording_loses_no_saved_take(tmp_path, swipe_frames):
    with running_studio(tmp_path) as doomed, live(doomed) as connection:
        for start in (0, 100):
            connection.send(json.dumps({"type": "record", "gesture": "left", "seconds": 1.5}))
            send_frames(connection, [(image, start + seconds) for image, seconds in swipe_frames[:47]])
            if not start:
                saved = json.loads(connection.recv(20))
        doomed.process.kill()
    clips = read_dataset(tmp_path).clips
    assert saved["name"] in [clip.path.name for clip in clips]
    assert all(len(list(clip.frames())) > 44 for clip in clips)


def test_the_browser_is_started_with_a_link_that_holds_no_token_and_works_once(tmp_path, monkeypatch):
    (browser := tmp_path / "browser").write_text(
        f'#!/bin/sh\necho "$1" > {tmp_path}/draft; mv {tmp_path}/draft {tmp_path}/link'
    )
    browser.chmod(0o700)
    monkeypatch.setenv("BROWSER", str(browser))
    with running_studio(tmp_path / "project", "--browser") as studio:
        while not (tmp_path / "link").exists():
            time.sleep(0.05)
        link = (tmp_path / "link").read_text().strip()
        assert link.startswith(f"{studio.url}/")
        assert studio.token not in link
        places = [httpx.get(each, timeout=60).headers["location"] for each in (f"{link}x", link, link)]
    assert places == ["/", f"/#{studio.token}", "/"]


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere, other users do not see the link")
def test_that_link_is_of_no_use_to_another_user(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as server, socket.create_connection(server.getsockname()) as visitor:
        ends, entrance = (visitor.getsockname(), server.getsockname()), door.Door()
        assert door._owner(*ends) == os.getuid()
        with monkeypatch.context() as patch:
            patch.setattr(door, "_owner", lambda *_: os.getuid() + 1)
            assert not entrance.admits(entrance.path, *ends)
        assert entrance.admits(entrance.path, *ends)


def test_a_false_event_s_take_has_neither_its_neighbours_nor_frames_from_after_a_pause():
    footage, numbers = EventFootage(), []
    events = {20: (1.0, 1.8), 30: (2.2, 2.8), 40: (3.3, 3.8)}  # Start and end, by the tenth of a second that fires.
    for tenth in (*range(42), *range(3000, 3010)):
        footage.add_picture(Picture(type="frame", seconds=tenth / 10, jpeg=b""))
        if tenth in events:
            numbers.append(footage.add_event(handflow.Event("wave", 1, *events[tenth], tenth / 10)))
    spans = [(kept[0].seconds, kept[-1].seconds) for kept in map(footage.take, numbers)]
    assert spans == [(0.5, 2.2), (2.0, 3.3), (3.0, 4.1)]


def test_a_long_take_s_preview_lasts_as_long_as_it_does(api, studio):
    (studio.folder / "slow").mkdir()
    frames = moving_square() * 25
    write_video(studio.folder / "slow" / "a.mp4", [(image, n / 10) for n, (image, _) in enumerate(frames)])
    film = PIL.Image.open(io.BytesIO(api.get("take/film", params={"gesture": "slow", "name": "a.mp4"}).content))
    film.seek(film.n_frames - 1)
    film.load()
    assert film.info["timestamp"] > 49_000
    assert film.n_frames < len(frames)


def test_a_webhook_s_test_claims_no_more_than_that_it_was_sent(api, studio):
    class Indifferent(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Indifferent) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        (studio.folder / "actions.toml").write_text(f'[wave]\nwebhook = "http://127.0.0.1:{server.server_port}/any"')
        assert api.post("actions/test", json={"gesture": "wave"}).json() == ["Sent: webhook to 127.0.0.1"]


def test_teaching_s_refusal_names_the_take_and_no_option(tmp_path, swipe_clip):
    for gesture, content in (("good", swipe_clip.read_bytes()), ("bad", b"junk")):
        (tmp_path / gesture).mkdir()
        (tmp_path / gesture / "a.mp4").write_bytes(content)
    with running_studio(tmp_path) as studio:
        url, headers = f"{studio.url}/api/teaching", {"authorization": f"Bearer {studio.token}"}
        httpx.post(url, json={"base": ""}, headers=headers, timeout=60).raise_for_status()
        while (status := httpx.get(url, headers=headers, timeout=60).json())["state"] == "running":
            time.sleep(0.2)
    assert status["text"].startswith("bad/a.mp4: is not a video")
    assert "--" not in status["text"]


@pytest.mark.parametrize(
    ("error", "shown"),
    [
        ("only one class, a; add another, or use --from commands", "Only one class, a; add another"),
        (
            "the backbone b cannot be loaded (offline); give --backbone a name",
            "The backbone b cannot be loaded (offline)",
        ),
        ("p/up/a --b.mp4: has no video", "up/a --b.mp4: has no video"),
        (OSError(28, "No space left on device", "p/up"), "up: No space left on device"),
    ],
)
def test_errors_are_worded_for_the_page(error, shown):
    assert for_page(error, Path("p")) == shown


@pytest.mark.parametrize("phases", [[LEARNING, CHECKING], [CHECKING]])
def test_teaching_s_bar_only_grows_and_ends_nearly_full(phases):
    progress, stages = OverallProgress(), ["Checking clips", "Reading clips", "Looking at hands", "Looking at hands"]
    shares = [progress.advance(phase, stage, done, 4) for phase in phases for stage in stages for done in range(1, 5)]
    assert shares == sorted(set(shares))
    assert 0.9 < shares[-1] <= 1
