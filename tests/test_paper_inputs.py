"""What the papers' networks are shown."""

from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
import pytest
from media import moving_square

from handflow.motion.clip_inputs import ClipInput, read_clip
from handflow.motion.trajectory import drawn
from handflow.video.frame import Frame


def as_frames(frames):
    return [Frame(seconds, image.copy) for image, seconds in frames]


@pytest.mark.parametrize("kind", ["tvl1", "dis", "directed"])
@pytest.mark.parametrize("flip", [False, True])
def test_flow_inputs_point_the_way_that_the_performer_moves(kind, flip):
    flow = (
        read_clip(as_frames(moving_square(size=40)), {"flow": ClipInput(kind=kind, steps=6, pixels=64)}, flip)["flow"]
        - 128.0
    )
    assert flow[..., 0].mean() * (-1 if flip else 1) > 5 * abs(flow[..., 1].mean())


def test_a_hand_s_colour_and_size_hardly_change_its_template():
    def template(**hand):
        picture = read_clip(as_frames(moving_square(28, **hand)), {"t": ClipInput(kind="ofmt", pixels=32)}, False)["t"]
        return picture.ravel() / np.linalg.norm(picture)

    assert template(shade=230) @ template(shade=120) > 0.95
    assert template(size=20) @ template(size=26) > 0.85


def written(path, radius=8):
    """A speckled fist follows the path, with its forearm below it."""
    speckles = cv2.resize(np.random.default_rng(0).integers(90, 255, (60, 80, 3), np.uint8), (320, 240))
    for index, (x, y) in enumerate(np.rint(path).astype(int).tolist()):
        limb = cv2.line(np.zeros((120, 160, 3), np.uint8), (x + 10, y + 35), (x, y), (1, 1, 1), 9)
        cv2.circle(limb, (x, y), radius, (1, 1, 1), -1)
        yield Frame(index / 30, (limb * speckles[120 - y : 240 - y, 160 - x : 320 - x]).copy)


def through(*corners):
    return np.vstack([np.linspace(a, b, 20, endpoint=False) for a, b in pairwise(corners)])


ZED = through((55, 25), (105, 25), (55, 75), (105, 75))


ESS = ZED * (-1, 1) + (160, 0)


@pytest.mark.parametrize("radius", [7, 14])
def test_the_trajectory_shows_the_figure_whatever_the_hand_s_size(radius):
    def likeness(picture, path):
        ours, true = (cv2.GaussianBlur(each, (0, 0), 1.5).ravel() for each in (picture, drawn(path, 32)))
        return np.corrcoef(ours, true)[0, 1]

    picture = read_clip(written(ZED, radius), {"t": ClipInput(kind="trajectory", pixels=32)}, False)["t"][0]
    assert likeness(picture, ZED) > 0.8
    assert likeness(picture, ZED) > likeness(picture, ESS) + 0.1


@pytest.mark.parametrize(("kind", "blank"), [("trajectory", 0), ("directed", 128)])
def test_a_still_clip_has_a_blank_template(kind, blank):
    assert (read_clip(written(ZED[[0] * 9]), {"t": ClipInput(kind=kind, pixels=16)}, False)["t"] == blank).all()


def test_the_directed_template_tells_there_and_back_from_back_and_there():
    wanted = {"t": ClipInput(kind="directed", steps=2, pixels=16)}
    early, late = read_clip(written(through((50, 40), (110, 40), (50, 40))), wanted, False)["t"][..., 0] - 128.0
    assert early.mean() > 2
    assert late.mean() < -2


@pytest.mark.parametrize("crop", [0, 0.2])
@pytest.mark.parametrize("kind", ["rgb", "dis", "tvl1", "ofmt", "mei", "mhi", "trajectory", "directed"])
def test_inputs_are_those_that_stored_models_were_trained_on(kind, crop):
    """The file is never made again: a changed input needs a new name. The leeway is for other processors' rounding."""
    with np.load(Path(__file__).parent / "models" / "clip-1.npz") as stored:
        expected = stored[f"{kind} {crop}"]
    wanted = ClipInput(kind=kind, steps=len(expected), pixels=24, crop=crop)
    assert np.abs(read_clip(written(ZED), {"t": wanted}, True)["t"] - expected.astype(int)).mean() < 0.1
