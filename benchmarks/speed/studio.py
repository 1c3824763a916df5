"""The studio, through its own routes and in Chromium. Its server is another process, so only the clock counts."""

import base64
import json
import shutil
import statistics
import sys
import time
from functools import partial
from itertools import count
from pathlib import Path

import httpx
import numpy as np
from websockets.sync.client import connect

import handflow
from handflow.video.folders import decode_picture
from handflow.video.sources import read_frames
from handflow.workflows.demo import CLIP
from speed import baselines
from speed.clock import Row, compared, program
from speed.inputs import GESTURES, RATE, SIZES
from speed.live import jpegs_of, serving

sys.path.append(str(Path(__file__).parents[2] / "tests"))
from studio_rig import browser_page, running_studio, write_camera_file

STUDIO = "Studio"
_COLLECT = """async (seconds) => {
  const lags = [], refreshes = [];
  (await import("/page/server.js")).on("drawn", (lag) => lags.push(lag));
  const end = performance.now() + 1000 * seconds;
  while (performance.now() < end) refreshes.push(await new Promise(requestAnimationFrame));
  return [lags, refreshes];
}"""
_compared = partial(compared, STUDIO, cpu=False)


def _client(server):
    return httpx.Client(
        base_url=f"{server.url}/api",
        headers={"authorization": f"Bearer {server.token}"},
        timeout=120,
        trust_env=False,
        event_hooks={"response": [httpx.Response.raise_for_status]},
    )


def studio(inputs):
    def start():
        with running_studio(inputs.folder()) as server, _client(server) as api:
            api.get("project")
            server.process.kill()

    libraries = program(f"{baselines.LIBRARIES}, fastapi, uvicorn")
    yield _compared("Starting", start, "Importing its libraries", libraries)
    with running_studio(inputs.folder()) as server, _client(server) as api:
        yield from _live(inputs, server)
        yield from _takes(inputs, api)
        yield from _action(api)
        if not inputs.quick:
            shutil.copytree(inputs.dataset(1000)[0], server.folder, dirs_exist_ok=True)
            listing = "Listing the files", lambda: list(server.folder.glob("*/*"))
            yield _compared("Opening a project of 1000 takes", partial(api.get, "project"), *listing)


def _live(inputs, server):
    stream, ticks = handflow.load().stream(), count()
    url = server.url.replace("http", "ws") + "/api/live"
    with connect(url, subprotocols=["handflow", server.token], compression=None, proxy=None) as socket:
        socket.send(json.dumps({"type": "use", "model": "commands"}))

        def through_studio(jpegs):
            for jpeg in jpegs:
                frame = {"type": "frame", "seconds": next(ticks) / RATE, "jpeg": base64.b64encode(jpeg).decode()}
                socket.send(json.dumps(frame))
                socket.recv(10)

        def directly(jpegs):
            for jpeg in jpegs:
                stream.push(decode_picture(jpeg, "A frame"), next(ticks) / RATE)

        for size in inputs.sizes("240p", "1080p"):
            jpegs = jpegs_of(SIZES[size])
            baseline = "Decoding and `push` in Python", partial(directly, jpegs)
            yield _compared(f"{len(jpegs)} live frames at {size}", partial(through_studio, jpegs), *baseline)


def _takes(inputs, api):
    for size, seconds in inputs.sizes(("240p", 3), ("720p", 12), ("4K", 1)):
        video = inputs.video(size, seconds)
        upload = partial(api.post, "uploads", params={"gesture": "added"}, content=video.read_bytes())
        yield _compared(f"Adding {seconds} s at {size}", upload, *baselines.decoding(video))
    video = inputs.video("240p")
    take = api.post("uploads", params={"gesture": "added"}, content=video.read_bytes()).json()
    for picture in ("film", "template"):
        work = partial(api.get, f"take/{picture}", params=take)
        yield _compared(f"A take's {picture}", work, *baselines.decoding(video))


def _action(api):
    with serving() as (url, _):
        api.put("actions/binding", json={"gesture": "wave", "webhook": url})
        work = partial(api.post, "actions/test", json={"gesture": "wave"})
        yield _compared("Testing a webhook", work, "Posting with httpx", partial(httpx.post, url, json={}))


def teach(inputs):
    data, clips = inputs.dataset(len(GESTURES))
    with running_studio(shutil.copytree(data, inputs.folder() / "project")) as server, _client(server) as api:

        def work():
            api.post("teaching", json={"base": ""})
            while (status := api.get("teaching").json())["state"] == "running":
                time.sleep(0.2)
            if status["state"] != "done":
                raise RuntimeError(status)

        yield _compared("3 takes of 3 gestures", work, *baselines.training_imports(*clips))


def browser(inputs):
    """From before a frame is encoded to the animation frame that shows its result."""
    if not shutil.which("chromium"):
        print("Chromium is not installed, so the browser is not timed.", file=sys.stderr)
        return
    seconds, folder = 2 if inputs.quick else 10, inputs.folder()
    images = [frame.image for frame in read_frames(CLIP)]
    camera, size = write_camera_file(folder / "camera.y4m", images), {"width": 1180, "height": 800}
    with running_studio(folder / "gestures") as server, browser_page(camera, viewport=size) as page:
        page.goto(server.link)
        page.locator("#no-camera").wait_for(state="hidden")
        lags, refreshes = page.evaluate(_COLLECT, seconds)
        if inputs.screenshot:
            page.locator("#events li:first-child", has_text="circle_cw").wait_for()
            page.screenshot(path=inputs.screenshot)
    refresh = "A refresh of the screen", (np.median(np.diff(refreshes)) / 1000, np.nan)
    for name, lag in (("median", statistics.median(lags)), ("95th percentile", statistics.quantiles(lags, n=20)[-1])):
        subject = f"Camera to screen, at {len(lags) / seconds:.0f} results a second: {name}"
        yield Row(STUDIO, subject, (lag / 1000, np.nan), *refresh)
