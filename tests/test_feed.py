import socket
from contextlib import contextmanager
from pathlib import Path

import pytest
from media import needs
from playwright.sync_api import expect
from servers import free_port, serving
from service_rig import get, running, subscribed, until, written
from studio_rig import browser_page

from handflow.serve.access import access_of
from handflow.serve.feed import Feed

KIOSK = Path(__file__).parent.parent / "examples" / "kiosk"
PAGE = "http://localhost:3000"


@contextmanager
def feeding(token=None, origins=(PAGE + "/",)):
    feed = Feed(access_of(f"127.0.0.1:{free_port()}", token, origins), dict)
    with feed.listening():
        yield feed


@pytest.mark.parametrize(
    ("token", "path", "headers", "status"),
    [
        (None, "/health", {}, 200),
        (None, "/health", {"Host": "localhost"}, 200),
        (None, "/health", {"Host": "rebound.example"}, 403),
        (None, "/health", {"Origin": PAGE}, 200),
        (None, "/events", {"Origin": "http://localhost:3001"}, 403),
        (None, "/events", {"Origin": "null"}, 403),
        (None, "/picture", {}, 404),
        ("hunter2", "/events", {}, 401),
        ("hunter2", "/health?token=h%C3%BCnter", {}, 401),
        ("hunter2", "/health?token=hunter2", {"Host": "pi.example"}, 200),
        ("hunter2", "/health", {"Authorization": "Bearer hunter2"}, 200),
        ("hunter2", "/health?token=hunter2", {"Origin": "http://localhost:3001"}, 403),
    ],
)
def test_who_is_answered(token, path, headers, status):
    with feeding(token) as feed:
        response = get(f"http://127.0.0.1:{feed.access.port}{path}", headers=headers)
    assert response.status_code == status
    assert response.headers.get("access-control-allow-origin") == (PAGE if PAGE in headers.values() else None)


def test_hands_and_controls_go_only_to_those_who_ask():
    with feeding() as feed:
        with subscribed(feed.access.port) as plain, subscribed(feed.access.port, "?hands=1&controls=1") as full:
            for kind in ("hands", "controls", "message"):
                feed.publish(kind, {"text": "a\n\ndata: b"})
            assert next(plain) == ("message", {"text": "a\n\ndata: b"})
            assert [next(full)[0] for _ in range(3)] == ["hands", "controls", "message"]
        until(lambda: not feed.is_wanted("hands"))


def test_a_client_that_does_not_read_is_cut_off_and_holds_up_no_other(monkeypatch):
    monkeypatch.setattr("handflow.serve.feed.MOST_WAITING", 20)
    with feeding() as feed, socket.create_connection(("127.0.0.1", feed.access.port)) as deaf:
        deaf.sendall(b"GET /events?hands=1 HTTP/1.1\r\nHost: localhost\r\n\r\n")
        until(lambda: feed.is_wanted("hands"))
        with subscribed(feed.access.port) as events:
            for number in range(1000):
                feed.publish("hands", {"filler": "x" * 200_000})
                feed.publish("message", {"number": number})
                assert next(events)[1] == {"number": number}
                if not feed.is_wanted("hands"):
                    return
    pytest.fail("it was kept")


def test_a_camera_s_hands_are_sent_on_request(tmp_path, swipe_clip):
    port = free_port()
    with running(written(tmp_path, f"listen = '127.0.0.1:{port}'\ncameras.hall.source = 'unplugged'")) as service:
        with subscribed(port, "?hands=1") as events:
            written(tmp_path, f"listen = '127.0.0.1:{port}'\ncameras.hall.source = '{swipe_clip}'")
            service.request_reload()
            kind, sighting = next(events)
        assert (kind, sighting.keys(), sighting["camera"]) == ("hands", {"camera", "at", "hands"}, "hall")


def test_the_kiosk_page_clicks_drags_and_slides(tmp_path):
    needs("chromium")
    with serving(tmp_path) as server, feeding(origins=[server.url]) as feed, browser_page() as page:
        (tmp_path / "index.html").write_text((KIOSK / "index.html").read_text().replace("8765", str(feed.access.port)))
        page.goto(server.url)
        until(lambda: feed.is_wanted("controls"))
        for x, y, pressed in (
            (0.2, 0.5, True),
            (0.2, 0.5, False),
            (0.8, 0.5, True),
            (0.75, 0.25, True),
            (0.75, 0.25, False),
        ):
            feed.publish("controls", {"control": "pointer", "hand": 1, "x": x, "y": y, "pressed": pressed})
        feed.publish("controls", {"control": "hue", "value": 0})
        expect(page.get_by_text("Tea")).to_have_css("background-color", "rgb(224, 133, 133)", timeout=30_000)
        expect(page.get_by_role("button", pressed=True)).to_have_text("Tea")
        assert page.get_by_text("Juice").get_attribute("style") == "left: 75%; top: 25%;"
