"""The preview page, and drawing a zone there and in the studio."""

import json
import re
import subprocess
from contextlib import contextmanager

import pytest
from media import COMMAND, moving_square, needs, write_video
from playwright.sync_api import expect
from service_rig import get, until, written
from studio_rig import browser_page, running_studio, write_camera_file

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    needs("chromium")
    camera = write_camera_file(tmp_path_factory.mktemp("camera") / "still.y4m", [moving_square()[0][0]] * 2)
    with browser_page(camera) as page:
        yield page


@pytest.fixture(scope="module")
def long_clip(swipe_frames, tmp_path_factory):
    """After the gesture, it is still for longer than a test takes."""
    image, seconds = swipe_frames[-1]
    rest = [(image, seconds + index / 5) for index in range(1, 400)]
    return write_video(tmp_path_factory.mktemp("clips") / "<b>.mp4", swipe_frames + rest)


@contextmanager
def previewed(*arguments):
    """Gives the page's address and its token."""
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*COMMAND, *arguments, "--preview"], **pipes) as process:
        try:
            yield re.search(r"(http\S+)/#(\S+)", process.stderr.readline()).groups()
        finally:
            process.terminate()
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 143


def drag(page, start, end):
    """Between shares of the 4:3 picture, as it is shown."""
    box = page.locator(".zone").bounding_box()
    height = min(box["height"], box["width"] * 3 / 4)
    for (x, y), button in ((start, page.mouse.down), (end, page.mouse.up)):
        page.mouse.move(
            box["x"] + box["width"] / 2 + (x - 0.5) * height * 4 / 3, box["y"] + box["height"] / 2 + (y - 0.5) * height
        )
        button()


def test_watch_shows_its_picture_and_its_actions_to_the_link_s_holder_alone(long_clip, tmp_path):
    (tmp_path / "actions.toml").write_text('[swipe_left]\nrun = ["touch", "acted"]')
    with previewed("watch", long_clip, "--actions", tmp_path / "actions.toml") as (url, token):
        allowed = {"Authorization": f"Bearer {token}"}

        def picture(headers):
            return get(f"{url}/api/picture", params={"camera": str(long_clip)}, headers=headers)

        (entry,) = until(lambda: get(f"{url}/api/state", headers=allowed).json()["log"])
        assert (entry["what"].split()[0], entry["result"]) == ("swipe_left", "run touch")
        assert until(lambda: picture(allowed).content).startswith(b"\xff\xd8")
        assert picture({}).status_code == picture(allowed | {"Origin": "http://localhost:1"}).status_code == 403
        until((tmp_path / "acted").exists)


def test_serve_s_page_says_why_nothing_happened_and_gives_a_drawn_zone(page, long_clip, tmp_path):
    path = written(tmp_path, f"[cameras.hall]\nsource = '{long_clip}'\nwake = 'wave'\nzone = [0, 0.01, 1, 1]")
    with previewed("serve", path) as (url, token):
        page.goto(f"{url}/#{token}")
        expect(page.locator("#log")).to_contain_text("nothing: wave must come first")
        expect(page.locator(".zone")).to_have_attribute("height", "480")
        expect(page.get_by_label("Zone")).to_have_value("zone = [0, 0.01, 1, 1]")
        drag(page, (0.6, 0.9), (0.1, 0.2))
        expect(page.get_by_label("Zone")).to_have_value("zone = [0.1, 0.2, 0.6, 0.9]")


def test_the_studio_unmirrors_a_drawn_zone_and_uses_it(page, tmp_path):
    sent = []
    page.on("websocket", lambda socket: socket.on("framesent", lambda text: sent.append(json.loads(text))))
    with running_studio(tmp_path) as studio:
        page.goto(studio.link)
        expect(page.locator("#no-camera")).to_be_hidden()
        expect(page.locator(".zone")).to_have_attribute("width", re.compile(r"\d"))
        drag(page, (0.1, 0.2), (0.6, 0.9))
        expect(page.get_by_label("Zone")).to_have_value("zone = [0.4, 0.2, 0.9, 0.9]")
        until(lambda: page.title() and any(each.get("zone") == [0.4, 0.2, 0.9, 0.9] for each in sent))
        page.goto("about:blank")
