"""Video for the tests, made without handflow's own writer."""

import json
import os
import shutil
import sys
import zipfile
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

from handflow.cli.app import app
from handflow.runtime.model_file import MOTION
from handflow.simulate.camera import Shot
from handflow.simulate.gestures import vocabulary
from handflow.simulate.render import render
from handflow.simulate.rng import Rng
from handflow.simulate.scenes import Stage

FIGURES = {
    "zed": [[0, 0], [1, 0], [0, 1], [1, 1]],
    "em": [[0, 1], [0.2, 0], [0.5, 0.8], [0.8, 0], [1, 1]],
    "less than": [[1, 0], [0, 0.5], [1, 1]],
}
BUILT_IN = MOTION  # A file of format 1.
COMMAND = [sys.executable, "-m", "handflow"]


def cli(*arguments):
    return CliRunner().invoke(app, [str(each) for each in arguments], catch_exceptions=False)


def needs(program):
    """CI installs every program that a test needs, so there a missing one is a failure."""
    if not shutil.which(program):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")


def records(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def perform(label, seed=1, times=1, model="commands", shot=Shot.MEDIUM):
    """Frames from a facing camera, and the spans of the gestures in them. `label` may be a Gesture."""
    stage = Stage(shot, Rng(900, seed), aspect=4 / 3)
    stage.pause(0.4)
    stage.gesture({each.label: each for each in vocabulary(model)}.get(label, label), times)
    stage.pause(0.6)
    scene = stage.scene(30, harsh=False)
    return [(cv2.flip(frame.image, 1), frame.seconds) for frame in render(scene, (256, 192))], scene.spans


def crossing_disc():
    """A plain disc that crosses to the picture's right, so that the simulator's own idea of sides plays no part."""
    scenery = cv2.resize(np.random.default_rng(0).integers(40, 120, (12, 16, 3), np.uint8), (320, 240))
    places = np.interp(np.arange(60), [20, 36], [70, 250]).astype(int).tolist()
    return [(cv2.circle(scenery.copy(), (x, 120), 22, (230, 180, 150), -1), n / 30) for n, x in enumerate(places)]


def moving_square(count=20, step=4, size=20, shade=230, fps=30):
    """A textured square crossing a 160x120 picture from left to right, along row 60."""
    texture = cv2.GaussianBlur(np.random.default_rng(0).uniform(0.3, 1, (size, size)), (0, 0), 1) * shade
    frames = []
    for index in range(count):
        image = np.full((120, 160, 3), 40, np.uint8)
        image[60 - size // 2 : 60 + size // 2, 20 + index * step : 20 + index * step + size] = texture[..., None]
        frames.append((image, index / fps))
    return frames


def moving_pattern(name, seed):
    """A patch of bars or spots that crosses the picture, the same way for both."""
    rng, (rows, columns) = np.random.default_rng(seed), np.indices((56, 56)) // 7 % 2
    patch, top, wall = (
        (columns if name == "bars" else rows * columns) * 200 + 30,
        rng.integers(10, 50),
        rng.integers(60, 160),
    )
    frames = [(np.full((120, 160, 3), wall, np.uint8), index / 15) for index in range(16)]
    for index, (image, _) in enumerate(frames):
        image[top : top + 56, 10 + 5 * index : 66 + 5 * index] = patch[..., None]
    return frames


def write_video(
    path, frames, codec="libx264", rate=30, display=None, pixel_aspect=None, options=None, audio_seconds=0, **settings
):
    """`display` is degrees anticlockwise and whether to mirror. `settings` are the encoder's."""
    with av.open(f"file:{path}", "w", options=options) as container:
        if frames:
            stream = container.add_stream(codec, rate)
            stream.codec_context.height, stream.codec_context.width = frames[0][0].shape[:2]
            stream.codec_context.time_base = Fraction(1, rate if str(path).endswith(".avi") else 1000)
            stream.codec_context.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
            for name, value in settings.items():
                setattr(stream.codec_context, name, value)
            if pixel_aspect:
                stream.codec_context.sample_aspect_ratio = pixel_aspect
            if display:
                stream.set_display_rotation(*display)
        if audio_seconds:
            audio = container.add_stream("aac", 8000, layout="mono")
            sound = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * audio_seconds), np.float32), "fltp", "mono")
            sound.sample_rate, sound.pts = 8000, 0
            container.mux(audio.encode(sound) + audio.encode(None))
        for image, seconds in frames:
            picture = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "rgb24")
            picture.pts, picture.time_base = round(seconds * 1000), Fraction(1, 1000)
            container.mux(stream.encode(picture))
        if frames:
            container.mux(stream.encode(None))
    return path


def write_folder(folder, frames):
    folder.mkdir(parents=True)
    for index, (image, _) in enumerate(frames):
        (folder / f"frame{index}.PNG").write_bytes(cv2.imencode(".png", image[..., ::-1])[1].tobytes())
    return folder


def pushed(stream, frames):
    return [event for image, seconds in frames for event in stream.push(image, seconds)]


def altered(path, graph=None, **fields):
    """A model of format 1, with another graph or other fields in its manifest."""
    with zipfile.ZipFile(BUILT_IN) as source, zipfile.ZipFile(path, "w") as archive:
        archive.writestr("manifest.json", json.dumps(json.loads(source.read("manifest.json")) | fields))
        archive.writestr("step.onnx", source.read("step.onnx") if graph is None else graph)
    return path
