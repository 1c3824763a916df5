"""The built-in models on rendered video, from seeds that training does not use."""

from itertools import product

import numpy as np
import pytest
from media import crossing_disc, perform, pushed, write_folder, write_video

import handflow
from handflow import HandflowError
from handflow.motion.inputs import MotionReader
from handflow.runtime.model_file import BUILT_IN_FOLDER
from handflow.simulate.camera import FACING_SHOTS, Shot
from handflow.simulate.render import render
from handflow.simulate.rng import Rng
from handflow.simulate.scenes import Stage, idle
from handflow.terms import BUILT_IN_MODELS, VOCABULARIES
from handflow.video.frame import Frame
from handflow.video.sources import read_frames


def labels(events):
    return [event.label for event in events]


def classified(model, frames):
    return model.classify_frames(Frame(seconds, lambda image=image: image) for image, seconds in frames).label


@pytest.mark.parametrize("name", VOCABULARIES)
def test_every_gesture_is_known_near_and_far(name):
    model, right = handflow.load(name), {}
    for index, label in enumerate(each for each in model.labels if each not in ("push", "pull")):
        shots = enumerate(FACING_SHOTS, 3 * index)
        answers = [classified(model, perform(label, seed, model=name, shot=shot)[0]) for seed, shot in shots]
        right[label] = answers.count(label)
    assert min(right.values()) >= 1, right
    assert sum(right.values()) >= 0.85 * len(FACING_SHOTS) * len(right), right


@pytest.mark.parametrize("label", ["push", "pull"])
def test_most_pushes_and_pulls_before_a_webcam_fire(commands, label):
    answers = [labels(pushed(commands.stream(), perform(label, seed, shot=Shot.CLOSE)[0])) for seed in range(10)]
    assert answers.count([label]) >= 6, answers


def test_the_built_in_models_fit_in_five_megabytes():
    assert sum((BUILT_IN_FOLDER / f"{name}.handflow").stat().st_size for name in BUILT_IN_MODELS) <= 5_000_000


def test_one_event_a_gesture_with_its_times(commands):
    frames, (span,) = perform("swipe_left")
    (event,) = pushed(commands.stream(), frames)
    assert event.label == "swipe_left"
    assert (event.start, event.end) == pytest.approx((span.start, span.end), abs=0.35)
    assert event.start < event.end <= event.at < span.end + 0.6


def test_the_same_swipe_twice_is_two_events_and_the_return_is_none(commands):
    answers = [labels(pushed(commands.stream(), perform("swipe_right", seed, times=2)[0])) for seed in range(8)]
    assert answers.count(["swipe_right"] * 2) >= 6, answers


def test_left_is_the_performer_s_left(commands):
    frames = crossing_disc()
    assert labels(pushed(commands.stream("facing"), frames)) == ["swipe_left"]
    assert labels(pushed(commands.stream("mirror"), frames)) == ["swipe_right"]
    assert labels(pushed(commands.stream("first-person"), frames)) == ["swipe_right"]


@pytest.mark.parametrize("every", [2, 3, 4])
def test_the_frame_rate_does_not_matter(commands, swipe_frames, every):
    assert labels(pushed(commands.stream(), swipe_frames[::every])) == ["swipe_left"]


def test_the_caller_may_use_any_clock_and_reuse_its_buffer(commands, swipe_frames):
    stream, buffer, events = commands.stream(), np.empty_like(swipe_frames[0][0]), []
    for image, seconds in swipe_frames:
        buffer[:] = image
        events += stream.push(buffer, 1.8e9 + seconds)
    assert [event.at - 1.8e9 for event in events] == pytest.approx(
        [pushed(commands.stream(), swipe_frames)[0].at], abs=1e-3
    )


def test_a_stream_outlives_a_change_of_size(commands, swipe_frames):
    before = [(np.zeros((90, 50, 3), np.uint8), index / 30 - 1) for index in range(30)]
    assert labels(pushed(commands.stream(), before + swipe_frames)) == ["swipe_left"]


def test_watch_and_push_agree(commands, swipe_clip):
    frames = [(frame.image, frame.seconds) for frame in read_frames(swipe_clip)]
    (watched,), (other,) = commands.watch(swipe_clip), pushed(commands.stream(), frames)
    assert (watched.label, watched.at) == (other.label, pytest.approx(other.at, abs=0.07))


def test_a_gesture_that_ends_with_the_video_still_fires(commands, tmp_path):
    frames, (span,) = perform("swipe_left")
    cut = [frame for frame in frames if frame[1] <= span.end]
    (event,) = commands.watch(write_video(tmp_path / "cut.mp4", cut))
    assert event.label == "swipe_left"
    assert event.at <= span.end + 1e-3


def test_a_folder_of_frames_is_a_clip(commands, swipe_frames, tmp_path):
    prediction = commands.classify(write_folder(tmp_path / "frames", swipe_frames[::2]))
    assert prediction.label == "swipe_left"
    assert prediction.score == max(prediction.scores.values())
    assert sum(prediction.scores.values()) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize(("before", "after"), [(60, 0), (0, 60)])
def test_a_long_wait_does_not_hide_a_clip_s_gesture(commands, swipe_frames, before, after):
    (first, _), (last, end) = swipe_frames[0], swipe_frames[-1]
    frames = [(first, index / 5 - before) for index in range(5 * before)] + swipe_frames
    frames += [(last, end + index / 5) for index in range(5 * after)]
    assert classified(commands, frames) == "swipe_left"


@pytest.mark.parametrize("name", BUILT_IN_MODELS)
def test_noise_and_a_light_going_off_are_no_gesture(name, swipe_frames):
    model, noise = handflow.load(name), np.random.default_rng(0)
    room = swipe_frames[0][0]
    frames = [
        ((room * (1 if index < 45 else 0.2) + noise.normal(0, 4, room.shape)).clip(0, 255).astype(np.uint8), index / 15)
        for index in range(90)
    ]
    assert pushed(model.stream(), frames) == []
    assert classified(model, frames) == "none"


@pytest.mark.parametrize("name", BUILT_IN_MODELS)
def test_cuts_between_scenes_and_a_lamp_going_out_and_on_fire_nothing(name):
    model, noise = handflow.load(name), np.random.default_rng(0)
    rooms = [perform("swipe_left", seed)[0][0][0] for seed in range(6)]
    views = [*rooms, rooms[-1] * 0.03, rooms[-1], rooms[0] * 0, *rooms]
    lengths = [20] * 9 + [4] * 6
    images = [(view + noise.normal(0, 2, view.shape)) for view, n in zip(views, lengths, strict=True) for _ in range(n)]
    frames = [(image.clip(0, 255).astype(np.uint8), index / 15) for index, image in enumerate(images)]
    assert pushed(model.stream(), frames) == []


def test_the_hand_is_found_in_the_frame_s_own_sides(commands, swipe_frames):
    stream, xs = commands.stream(), []
    span = perform("swipe_left")[1][0]
    for image, seconds in swipe_frames:
        stream.push(image, seconds)
        if span.start < seconds < span.end and stream.hand:
            xs.append(stream.hand[0])
    assert 0 < xs[0] < xs[-1] - 0.1 < 0.9


@pytest.mark.parametrize(
    ("frame", "seconds", "cause"),
    [
        (None, 1, "not NoneType"),
        (np.zeros((48, 64, 3), np.float32), 1, "not float32"),
        (np.zeros((48, 64), np.uint8), 1, r"shape \(48, 64\)"),
        (np.zeros((3, 48, 64), np.uint8), 1, r"shape \(3, 48, 64\)"),
        (np.zeros((48, 64, 4), np.uint8), 1, r"shape \(48, 64, 4\)"),
        (np.zeros((0, 64, 3), np.uint8), 1, "at least 16 pixels"),
        (np.zeros((48, 64, 3), np.uint8), float("nan"), "finite number"),
        (np.zeros((48, 64, 3), np.uint8), "1", "finite number"),
        (np.zeros((48, 64, 3), np.uint8), -1, "went back"),
    ],
)
def test_a_wrong_push_is_refused_and_does_no_harm(commands, swipe_frames, frame, seconds, cause):
    stream = commands.stream()
    pushed(stream, swipe_frames[:5])
    with pytest.raises(HandflowError, match=cause):
        stream.push(frame, seconds)
    assert labels(pushed(stream, swipe_frames[5:])) == ["swipe_left"]


def test_wrong_arguments_list_the_right_ones(commands):
    with pytest.raises(HandflowError, match="facing, mirror, first-person"):
        commands.stream("selfie")
    with pytest.raises(HandflowError, match="commands, shapes, digits"):
        handflow.load("command")
    with pytest.raises(HandflowError, match="a camera has no end"):
        commands.classify(0)


def test_a_stream_still_fires_after_ten_idle_minutes(commands, swipe_frames):
    idle = [(swipe_frames[0][0], index / 5 - 600) for index in range(3000)]
    assert labels(pushed(commands.stream(), idle + swipe_frames)) == ["swipe_left"]


@pytest.mark.parametrize(("name", "gestures"), [("commands", ("swipe_up", "swipe_down", "wave")), ("digits", "27")])
def test_half_a_minute_of_everyday_motion_does_not_deafen_a_stream(name, gestures):
    model, everyday, fresh, later = handflow.load(name), [], 0, 0
    for seed in range(5):
        stage = Stage(Shot.MEDIUM, rng := Rng(902, seed), aspect=4 / 3)
        idle(stage, rng)
        everyday += [frame.image for frame in render(stage.scene(15, harsh=False), (256, 192))]
    before = [(image, (index - len(everyday)) / 15 - 2) for index, image in enumerate(everyday)]
    for label, seed in product(gestures, range(6)):
        frames, stream = perform(label, seed, model=name)[0], model.stream()
        pushed(stream, before)
        fresh += label in labels(pushed(model.stream(), frames))
        later += label in labels(pushed(stream, frames))
    assert later >= fresh - 2 >= 6


def test_a_gap_in_the_frames_is_not_a_movement(commands, swipe_frames):
    reader = MotionReader()
    steps = [reader.read(swipe_frames[index][0], seconds) for index, seconds in ((0, 0), (40, 0.9), (0, 2))]
    assert [step is not None for step in steps] == [False, True, False]
    stream = commands.stream()
    pushed(stream, [*swipe_frames, (swipe_frames[0][0], 30), (swipe_frames[0][0], 30.2)])
    assert stream.summary["swipe_left"] > 0.5
