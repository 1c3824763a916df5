"""The exported pipeline against Python's runtime, and in the example page. All the video is rendered."""

import ast
import json
import os
import shutil
import threading
from contextlib import contextmanager
from dataclasses import asdict
from functools import cache, partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import cv2
import numpy as np
import pytest
from media import FIGURES, cli, needs, pushed
from studio_rig import browser_page, write_camera_file

import handflow
from handflow.motion.inputs import MotionReader
from handflow.pipeline.player import Player
from handflow.runtime.graph import Graph
from handflow.runtime.hands.following import TrackingSession
from handflow.runtime.hands.tracks import MIRROR, Tracker
from handflow.runtime.model_file import read_model_file
from handflow.simulate.camera import Shot
from handflow.simulate.gestures import Gesture, vocabulary
from handflow.simulate.render import render
from handflow.simulate.rng import Rng
from handflow.simulate.scenes import Stage
from handflow.video.frame import Frame

ROOT = Path(__file__).parent.parent
PAGE, SOURCE = ROOT / "examples" / "web", Path(handflow.__file__).parent
MARKUP = "<b>"  # Put before each label, since a page must show it as it is.
FPS = 29.97  # At 30, many a span of frames equals a limit in seconds, and rounding decides which is the longer.
# A model, what is performed, and what must fire.
PERFORMANCES = [
    ("commands", ("swipe_left", "circle_cw"), {"swipe_left", "circle_cw"}),
    ("taught", ("zed", "swipe_right"), {"zed"}),
    ("extended", ("zed", "swipe_right"), {"zed", "swipe_right"}),
    ("shapes", ("swipe_left", "circle_cw"), {"swipe_left", "circle_cw"}),
]


@cache
def performance(*labels):
    """Frames from a facing camera."""
    gestures = {each.label: each for each in vocabulary("commands")}
    gestures["zed"] = Gesture("zed", (np.array(FIGURES["zed"], float),), size=(0.6, 0.9))
    stage = Stage(Shot.MEDIUM, Rng(900, 1), aspect=4 / 3)
    for label in labels:
        stage.pause(0.5)
        stage.gesture(gestures[label], 3 if label == "circle_cw" else 1)
    stage.pause(1.2)
    images = (cv2.flip(frame.image, 1) for frame in render(stage.scene(30, harsh=False), (256, 192)))
    return [(image, index / FPS) for index, image in enumerate(images)]


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """Gives a model's file and its export. `taught` knows two sketches, and `extended` knows `commands` too."""

    @cache
    def export(name):
        folder, model = tmp_path_factory.mktemp(name), name
        if name in ("taught", "extended"):
            sketches = [{"label": "zed", "points": FIGURES["zed"]}, {"label": "em", "points": FIGURES["em"]}]
            (folder / "paths.jsonl").write_text("\n".join(map(json.dumps, sketches)))
            model, base = folder / "mine.handflow", ["--from", "commands"] * (name == "extended")
            assert cli("train", "--paths", folder / "paths.jsonl", *base, "--out", model).exit_code == 0
        assert cli("export", model, "--out", folder / "model").exit_code == 0
        return model, folder / "model"

    return export


def player_of(folder, **options):
    return Player(Graph((folder / "pipeline.onnx").read_bytes()), **options)


def events_of(folder, frames, **options):
    player, description = player_of(folder, **options), json.loads((folder / "model.json").read_text())
    for image, seconds in frames:
        for row in player.push(image, seconds)["events"].tolist():
            event = dict(zip(description["pipeline"]["events"], row, strict=True))
            event |= {"label": description["labels"][int(event["label"])], "at": seconds}
            yield event | {name: seconds + event[name] for name in ("start", "end")}


def assert_same(events, expected):
    assert [each["label"] for each in events] == [each.label for each in expected]
    for event, wanted in zip(events, map(asdict, expected), strict=True):
        for name, leeway in {"at": 0.25, "start": 0.25, "end": 0.25, "x": 0.05, "y": 0.05}.items():
            assert event[name] == pytest.approx(-1 if wanted[name] is None else wanted[name], abs=leeway), name


@pytest.mark.parametrize(("name", "labels", "fired"), PERFORMANCES)
def test_the_pipeline_fires_what_python_does(name, labels, fired, exported):
    (model, folder), frames = exported(name), performance(*labels)
    expected = pushed(handflow.load(model).stream(), frames)
    assert {each.label for each in expected} >= fired
    assert_same(list(events_of(folder, frames)), expected)


@pytest.mark.parametrize("sensitivity", [0.0, 1.0])
def test_the_pipeline_names_held_poses_at_any_sensitivity(sensitivity, exported):
    photos = (cv2.imread(path)[..., ::-1].copy() for path in sorted(ROOT.glob("tests/photos/*/1.jpg")))
    frames = [(photo, 2 * index + step * 0.07) for index, photo in enumerate(photos) for step in range(12)]
    expected = pushed(handflow.load("poses").stream(sensitivity=sensitivity), frames)
    assert len(expected) > 2
    assert_same(list(events_of(exported("poses")[1], frames, sensitivity=sensitivity)), expected)


@pytest.mark.parametrize("shake", [0, 3])
def test_the_motion_stage_is_python_s(shake, exported):
    player, reader, errors, sways = player_of(exported("shapes")[1]), MotionReader(flip=True), [], []
    texture = cv2.resize(np.random.default_rng(0).integers(0, 100, (24, 32, 3), np.uint8), (256, 192))
    for index, (image, seconds) in enumerate(performance("swipe_left", "circle_cw")[:60]):
        image = np.roll(image // 2 + texture, shake * (index % 5), axis=1)
        motion, outputs = reader.read(image, seconds), player.push(image, seconds)
        assert outputs["context"].any() == bool(motion)
        if motion:
            errors.append([abs(outputs["maps"] - motion.maps).mean(), abs(outputs["context"] - motion.context).max()])
            sways.append(motion.context[5])
    assert (np.median(errors, axis=0) < [0.02, 1e-4]).all()
    assert any(sways) == bool(shake)


def test_the_tracking_stage_is_python_s(exported):
    player, tracker, steps = player_of(exported("commands")[1]), Tracker(), 0
    for image, seconds in performance("swipe_left", "circle_cw"):
        outputs = player.push(image, seconds)
        if outputs["detections"].any():
            tracker.update(outputs["detections"].tolist(), seconds)
            np.testing.assert_allclose(outputs["observations"], tracker.observations(4 / 3, False) * MIRROR, atol=1e-3)
            assert outputs["hands"][:, 0].tolist() == [each.id for each in tracker.tracks if each.is_reported(seconds)]
            steps += bool(tracker.tracks)
    assert steps > 30


def test_the_detector_is_shown_what_python_shows_it(exported):
    detector, errors = Graph(read_model_file("commands").graphs["detector"]), []
    player, follower = player_of(exported("commands")[1]), TrackingSession(detector)
    for image, seconds in performance("swipe_left", "circle_cw")[:60]:
        image = cv2.resize(image, (640, 360))
        found = player.push(image, seconds)["detections"]
        if follower.step(Frame(seconds, image.view)) and found.any():
            seen = [each.detection for each in follower.tracker.tracks if each.seen == seconds]
            errors += [abs(found - each).max(axis=1).min() for each in seen]
    assert len(errors) > 10
    assert np.median(errors) < 1e-3


def fractions_in(paths):
    """Those inside functions. The others have names, which the pipeline imports."""
    trees = (ast.parse(path.read_text()) for path in paths)
    functions = (each for tree in trees for each in ast.walk(tree) if isinstance(each, ast.FunctionDef))
    nodes = (node for each in functions for node in ast.walk(each) if isinstance(node, ast.Constant))
    return {node.value for node in nodes if isinstance(node.value, float) and node.value % 0.5 > 1e-4}


@pytest.mark.parametrize(
    ("original", "copy"),
    [
        *((f"runtime/hands/{name}", name) for name in ("zoom", "tracks", "decoding")),
        ("runtime/hands/fusion", "readers"),
        ("runtime/taught/strokes", "strokes"),
    ],
)
def test_a_number_without_a_name_is_changed_in_both_places(original, copy):
    assert fractions_in([SOURCE / f"{original}.py"]) <= fractions_in([SOURCE / "pipeline" / f"{copy}.py"])


class Handler(SimpleHTTPRequestHandler):
    def do_POST(self):
        """The tests' own way to get frames out of the page."""
        self.server.posted = self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def example_page(folder, site, camera=None):
    needs("chromium")
    if not (PAGE / "node_modules" / "onnxruntime-web").exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("run npm install in examples/web")
    shutil.copytree(PAGE, site, ignore=shutil.ignore_patterns("node_modules", "model"))
    (site / "node_modules").symlink_to(PAGE / "node_modules")
    description = json.loads((shutil.copytree(folder, site / "model") / "model.json").read_text())
    description["labels"] = [MARKUP + label for label in description["labels"]]
    (site / "model" / "model.json").write_text(json.dumps(description))
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=site)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            with browser_page(camera, permitted=bool(camera)) as page:
                page.set_default_timeout(180_000)
                page.add_init_script(f"addEventListener('DOMContentLoaded', {EAVESDROP})")
                page.goto(f"http://127.0.0.1:{server.server_port}/")
                yield page, server
        finally:
            server.shutdown()


EAVESDROP = """async () => {
  const { prototype } = (await import("/recogniser.js")).Recogniser, { push } = prototype;
  window.seen = [];
  prototype.push = async function (picture, seconds) {
    const started = performance.now(), result = await push.call(this, picture, seconds);
    seen.push({ picture, seconds, events: result.events, ms: performance.now() - started });
    return result;
  };
}"""
HAND_OVER = """async () => {
  document.querySelector("video").requestVideoFrameCallback = () => {};
  const frames = [...seen], shown = [...document.querySelectorAll("#events li")].map((each) => each.textContent);
  await fetch("/", { method: "POST", body: new Blob(frames.map((each) => each.picture.data)) });
  return [frames.map(({ picture, ...rest }) => rest), shown];
}"""
PLAY_VECTORS = """async ({ width, height, frames }) => {
  const recogniser = await (await import("/recogniser.js")).Recogniser.load("/model"), results = [];
  const column = await createImageBitmap(await (await fetch("/model/vectors.png")).blob());
  const context = new OffscreenCanvas(width, column.height).getContext("2d");
  context.drawImage(column, 0, 0);
  for (const [index, frame] of frames.entries()) {
    const { outputs } = await recogniser.push(context.getImageData(0, index * height, width, height), frame.seconds);
    results.push(Object.fromEntries(Object.keys(frame.outputs).map((name) => [name, [...outputs[name].data]])));
  }
  return results;
}"""


@pytest.mark.parametrize(("name", "labels", "fired"), PERFORMANCES[:2])
def test_the_page_fires_what_python_does_from_a_camera(name, labels, fired, exported, tmp_path):
    """A busy machine drops frames, so Python is given those that the page got."""
    (model, folder), frames = exported(name), performance(*labels)
    wanted = [MARKUP + label for label in fired]
    warming_up = frames[:1] * 45  # The browser is still compiling.
    camera = write_camera_file(tmp_path / "camera.y4m", [image for image, _ in warming_up + frames])
    with example_page(folder, tmp_path / "site", camera) as (page, server):
        has_fired = "(label) => window.seen?.some((frame) => frame.events.some((event) => event.label === label))"
        page.wait_for_function(f"(labels) => labels.every({has_fired})", arg=wanted, polling=500)
        seen, shown = page.evaluate(HAND_OVER)
    images = np.frombuffer(server.posted, np.uint8).reshape(len(seen), *frames[0][0].shape[:2], 4)[..., :3].copy()
    times, events = [each["seconds"] for each in seen], [event for each in seen for event in each["events"]]
    print(f"{len(seen)} frames in {times[-1] - times[0]:.1f} s, {np.mean([each['ms'] for each in seen]):.1f} ms each")
    assert events
    plain = [each | {"label": each["label"].removeprefix(MARKUP)} for each in events]
    assert_same(plain, pushed(handflow.load(model).stream(), zip(images, times, strict=True)))
    assert shown[::-1] == [each["label"] for each in events][-len(shown) :]


def test_the_browser_agrees_with_the_test_vectors(exported, tmp_path):
    folder = exported("extended")[1]
    vectors = json.loads((folder / "vectors.json").read_text())
    with example_page(folder, tmp_path / "site") as (page, _):
        page.get_by_text("The camera did not open").wait_for()
        results = page.evaluate(PLAY_VECTORS, vectors)
    errors = {}
    for frame, result in zip(vectors["frames"], results, strict=True):
        assert len(result["events"]) == len(frame["outputs"]["events"])
        for name, values in frame["outputs"].items():
            if any(values) and len(values) == len(result[name]):
                errors.setdefault(name, []).append(np.abs(np.subtract(values, result[name])).mean())
    medians = {name: float(np.median(each)) for name, each in errors.items()}
    assert set(errors) >= {
        "maps",
        "context",
        "stroke",
        "merits",
        "detections",
        "observations",
        "scores",
        "hands",
        "events",
    }
    assert max(medians.values()) < 0.01


def test_the_page_says_why_it_cannot_run_a_model(tmp_path):
    (folder := tmp_path / "model").mkdir()
    (folder / "model.json").write_text('{"labels": [], "no_pipeline": "it takes <i>whole clips"}')
    with example_page(folder, tmp_path / "site") as (page, _):
        page.get_by_text("cannot run in a page: it takes <i>whole clips.").wait_for()
