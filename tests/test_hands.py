"""Hands and poses through the public interface, on rendered pictures from seeds that training does not use."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from media import cli, pushed, records, write_video

import handflow
from handflow import HandflowError
from handflow.runtime.graph import Recorder
from handflow.runtime.model import Model
from handflow.runtime.model_file import read_model_file
from handflow.terms import POSES
from handflow.video.folders import read_picture
from handflow.video.sources import read_frames
from handflow.workflows.demo import CLIP, PROGRAMME

PHOTOS = Path(__file__).parent / "photos"  # Made by scripts/render_samples.py, with the hand in the middle.


@pytest.fixture(scope="module")
def poses():
    return handflow.load("poses")


@pytest.fixture(scope="module")
def shown_hand():
    return read_picture(PHOTOS / "love_you" / "1.jpg")


@pytest.fixture(scope="module")
def demo_frames():
    return [(frame.image, frame.seconds) for frame in read_frames(CLIP)]


def shown(*pictures_and_seconds):
    images = [image for image, seconds in pictures_and_seconds for _ in range(round(15 * seconds))]
    return [(image, index / 15) for index, image in enumerate(images)]


def labels(events):
    return [event.label for event in events]


def test_photos_are_classified():
    photos = sorted(PHOTOS.glob("*/*.jpg"))
    answers = records(cli("classify", *photos, "--model", "poses", "--json"))
    assert {photo.parent.name for photo in photos} == set(POSES)
    assert (
        sum(answer["label"] == photo.parent.name for answer, photo in zip(answers, photos, strict=True))
        >= len(photos) / 2
    )


def test_a_model_of_movements_refuses_a_photo():
    result = cli("classify", PHOTOS / "fist" / "1.jpg")
    assert result.exit_code == 1
    assert "1.jpg: is not a video" in result.stderr


def test_a_pose_fires_once_when_it_is_held_and_again_after_a_break(poses, shown_hand):
    empty = np.full_like(shown_hand, 120)
    first, second = pushed(poses.stream(), shown((empty, 1), (shown_hand, 4), (empty, 2), (shown_hand, 2)))
    assert first.label == second.label == "love_you"
    assert 1.35 < first.at < 1.8
    assert (first.x, first.y) == pytest.approx((0.5, 0.5), abs=0.1)
    assert first.hand != second.hand


def test_a_glimpse_of_a_pose_does_not_fire(poses, shown_hand):
    empty = np.full_like(shown_hand, 120)
    assert pushed(poses.stream(), shown((empty, 1), (shown_hand, 0.25), (empty, 1))) == []


@pytest.mark.parametrize("model", ["commands", "shapes"])
@pytest.mark.parametrize("view", ["facing", "mirror"])
def test_a_still_hand_is_reported_where_it_is_in_the_frame(shown_hand, model, view, tmp_path):
    video = write_video(tmp_path / "still.mp4", shown((shown_hand[:, 64:], 2)))
    steps = records(cli("watch", video, "--hands", "--json", "--model", model, "--view", view))
    assert len(steps) > 10
    nearest = [min(step["hands"], key=lambda hand: abs(hand["y"] - 0.5)) for step in steps[2:]]
    assert len({hand["id"] for hand in nearest}) == 1
    assert [nearest[-1][name] for name in ("x", "y", "size")] == pytest.approx([1 / 3, 0.5, 1 / 6], abs=0.07)


def test_models_that_run_together_share_the_detector_and_fire_as_they_do_alone(commands, demo_frames):
    graphs = {}
    files = [read_model_file(name) for name in ("commands", "poses")]
    together = Model(*files, open_graph=lambda content, threads: graphs.setdefault(content, Recorder(content)))
    detector = graphs[files[0].graphs["detector"]]
    detector.inputs.clear()
    events = pushed(together.stream(), demo_frames)
    assert len(detector.inputs) <= len(demo_frames)
    assert [each for each in events if each.label not in POSES] == pushed(commands.stream(), demo_frames)


def test_a_label_that_two_models_know_fires_once(demo_frames):
    assert labels(pushed(handflow.load("commands", "shapes").stream(), demo_frames)).count("swipe_left") == 1


def test_two_people_s_gestures_each_come_from_their_own_hand(commands, demo_frames):
    frames = [(np.hstack([image[:, 120:], image[:, 120:][:, ::-1]]), seconds) for image, seconds in demo_frames]
    events = pushed(commands.stream(), frames)
    left, right = ([each for each in events if (each.x < 0.5) == side] for side in (True, False))
    assert {"swipe_right", "wave"} <= set(labels(left))
    assert {"swipe_left", "wave"} <= set(labels(right))
    assert not {each.hand for each in left} & {each.hand for each in right}


@pytest.mark.parametrize(("every", "view"), [(2, "facing"), (1, "mirror")])
def test_the_frame_rate_and_a_mirror_change_little(commands, demo_frames, every, view):
    frames = [(image[:, :: -1 if view == "mirror" else 1], 1.8e9 + seconds) for image, seconds in demo_frames[::every]]
    fired = labels(pushed(commands.stream(view), frames))
    assert len(set(fired) & set(PROGRAMME)) >= len(PROGRAMME) - 1
    assert len(fired) <= len(PROGRAMME)


def test_a_break_in_the_video_does_not_repeat_a_gesture(commands, swipe_frames):
    (event,) = pushed(commands.stream(), swipe_frames)
    frames = [(image, seconds + 1.1 * (seconds > event.at)) for image, seconds in swipe_frames]
    assert labels(pushed(commands.stream(), frames)).count("swipe_left") == 1


def test_a_flickering_lamp_hides_no_gesture_and_makes_none(commands, swipe_frames):
    frames = [
        ((image + 15 * np.sin(10 * np.pi * seconds)).clip(0, 255).astype(np.uint8), seconds)
        for image, seconds in swipe_frames
    ]
    assert labels(pushed(commands.stream(), frames)) == ["swipe_left"]


def test_sensitivity_trades_misses_against_false_events(commands, demo_frames):
    strict, usual, loose = (pushed(commands.stream(sensitivity=each), demo_frames) for each in (0, 0.5, 1))
    assert labels(usual) == list(PROGRAMME)
    assert len(strict) <= len(usual) <= len(loose)
    assert min(each.score for each in loose) < min(each.score for each in strict)


@pytest.mark.parametrize("sensitivity", [-0.1, 1.5, float("nan"), "high"])
def test_a_wrong_sensitivity_is_refused(commands, sensitivity):
    with pytest.raises(HandflowError, match="from 0 to 1"):
        commands.stream(sensitivity=sensitivity)


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("poses")
    for name, pose in (("one", "love_you"), ("palm", "open_palm"), ("bad", "thumb_down")):
        shutil.copytree(PHOTOS / pose, folder / name)
    return folder


def test_poses_are_taught_from_photos_without_torch_and_work_for_the_other_hand(examples, shown_hand, tmp_path):
    program = """import sys; sys.modules["torch"] = None
from handflow.cli.app import app; app()"""
    out = tmp_path / "mine.handflow"
    done = subprocess.run([sys.executable, "-c", program, "train", examples, "--out", out], capture_output=True)
    assert done.returncode == 0, done.stderr
    model = handflow.load(out)
    assert handflow.evaluate(model, examples).accuracy == 1
    assert labels(pushed(model.stream(), shown((shown_hand[:, ::-1], 2)))) == ["one"]
    assert pushed(model.stream(), shown((read_picture(PHOTOS / "thumb_up" / "1.jpg"), 2))) == []


def test_a_pose_is_added_to_the_built_in_ones_from_a_clip_in_memory(shown_hand, tmp_path):
    stages = []
    model = handflow.train(
        {"one": [[shown_hand] * 20]},
        tmp_path / "m.handflow",
        base="poses",
        progress=lambda stage, *_: stages.append(stage),
    )
    assert model.labels == (*POSES, "one")
    assert stages
    report = handflow.evaluate(
        model, {"one": [shown_hand], "thumb_down": [read_picture(PHOTOS / "thumb_down" / "1.jpg")]}
    )
    assert (report.clips, report.accuracy) == (2, 1)


def test_poses_and_movements_share_a_model(shown_hand, swipe_frames, tmp_path):
    data = {"one": [shown_hand], "next": [[image for image, _ in swipe_frames]]}
    model = handflow.train(data, tmp_path / "m.handflow", folder_fps=30)
    assert set(model.labels) == {"one", "next"}
    assert labels(pushed(model.stream(), swipe_frames)) == ["next"]
    assert labels(pushed(model.stream(), shown((shown_hand, 2)))) == ["one"]


def test_teaching_says_what_is_wrong_with_its_examples(shown_hand, demo_frames, tmp_path):
    out, swipe = tmp_path / "m.handflow", [image for image, _ in demo_frames[:60]]
    for data, base, cause in [
        (
            {"one": [shown_hand], "wall": [np.full_like(shown_hand, 120)]},
            None,
            "no hand was found in the examples of wall",
        ),
        ({"one": [shown_hand, swipe], "two": [shown_hand]}, None, "one has photos, and clips in which no hand is held"),
        ({"fist": [shown_hand]}, "poses", "already knows fist"),
        ({"one": [shown_hand.astype(float)]}, None, "must be a uint8"),
        ({}, None, "no examples"),
    ]:
        with pytest.raises(HandflowError, match=cause):
            handflow.train(data, out, base=base)
    assert not out.exists()
