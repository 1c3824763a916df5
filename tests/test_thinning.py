"""Leaving frames undecoded must change nothing that a model sees."""

import subprocess

import numpy as np
import pytest
from media import crossing_disc, needs, write_video

from handflow.motion.inputs import SHORTEST_STEP_SECONDS
from handflow.video.sources import read_frames


def converted(folder, name, seconds, *options):
    needs("ffmpeg")
    frames = [(image, when) for (image, _), when in zip(crossing_disc(), seconds, strict=True)]
    source = write_video(folder / "source.mkv", frames, rate=1000)
    encoder = "-c:v", "libx264", "-bf", "3", "-b_strategy", "0", "-vsync", "passthrough"
    subprocess.run(["ffmpeg", "-v", "error", "-i", source, *encoder, *options, folder / name], check=True)
    return folder / name


def used(frames):
    kept = []
    for frame in frames:
        if not kept or frame.seconds - kept[-1][0] >= SHORTEST_STEP_SECONDS:
            kept.append((frame.seconds, hash(frame.image.tobytes())))
    return kept


def assert_thinned_without_loss(video):
    every, thinned = list(read_frames(video)), list(read_frames(video, spacing_seconds=SHORTEST_STEP_SECONDS))
    assert used(thinned) == used(every)
    assert len(thinned) < len(every)


@pytest.mark.parametrize(
    "steps", [[1 / 25], [1 / 30], [1 / 60], [0.01, 0.02, 0.04, 0.07]], ids=["25", "30", "60", "uneven"]
)
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", []),
        ("threaded.mp4", ["-s", "640x480"]),
        ("flat.mkv", ["-b-pyramid", "none"]),
        ("open.ts", ["-x264-params", "open-gop=1:keyint=10"]),
        ("interlaced.mov", ["-flags", "+ildct"]),
    ],
)
def test_every_frame_that_is_used_is_the_same(tmp_path, steps, name, options):
    seconds = np.random.default_rng(0).choice(steps, 60).cumsum()
    assert_thinned_without_loss(converted(tmp_path, name, seconds, *options))


def test_a_video_that_was_trimmed_without_encoding(tmp_path):
    video, trimmed = converted(tmp_path, "a.mp4", np.arange(60) / 30), tmp_path / "trimmed.mp4"
    subprocess.run(["ffmpeg", "-v", "error", "-ss", "0.22", "-i", video, "-c", "copy", trimmed], check=True)
    assert_thinned_without_loss(trimmed)


def test_a_model_watches_fewer_frames_and_finds_the_same(tmp_path, commands):
    video = converted(tmp_path, "a.mp4", np.arange(60) / 30)
    assert len(list(commands.frames_of(video, folder_fps=15))) < 45
    assert list(commands.watch(video)) == list(commands.watch_frames(read_frames(video))) != []
    assert commands.classify(video) == commands.classify_frames(read_frames(video))


@pytest.mark.parametrize("count", [58, 59, 60])
def test_recordings_that_were_joined(tmp_path, count):
    part = converted(tmp_path, "part.ts", np.arange(60) / 30, "-frames:v", str(count))
    (tmp_path / "joined.ts").write_bytes(part.read_bytes() * 2)
    assert_thinned_without_loss(tmp_path / "joined.ts")
