"""Controls, on made-up hands before a facing camera."""

import cmath
import json
import math
import sys
import threading
from itertools import groupby

import cv2
import numpy as np
import pytest
from media import moving_square
from service_rig import until, written

import handflow
from handflow import Adjustment, Dial, Event, Hand, HandflowError, Pointer, Slider, View
from handflow.actions.dispatcher import Dispatcher
from handflow.actions.lanes import Lane
from handflow.actions.notice import Notice
from handflow.runtime.hands import detections
from handflow.runtime.hands.readers import Look
from handflow.runtime.hands.session import HandSession
from handflow.runtime.palm_flow import PalmPatch
from handflow.runtime.steering import Steering
from handflow.serve.config import read_config

ASPECT, RATE = 4 / 3, 15


def hand_at(palms, size=0.1, number=1):
    """From the frame's middle, to the performer's right and down."""
    return Hand(number, 0.5 - palms.real * size / ASPECT, 0.5 + palms.imag * size, size)


def move(start, end, seconds, pose=None):
    return [(place, pose) for place in np.linspace(complex(start), end, round(seconds * RATE))]


def hold(place, seconds, pose=None):
    return move(place, place, seconds, pose)


def circles(turns, pose=None):
    """Clockwise, at one a second."""
    return [(cmath.exp(1j * angle), pose) for angle in np.linspace(0, turns * math.tau, round(abs(turns) * RATE))]


def steer(control, steps, size=0.1, noise=0.0, view=View.FACING):
    steering, rng, readings = Steering([control], view), np.random.default_rng(0), []
    for index, (place, pose) in enumerate(steps):
        hands = [] if place is None else [hand_at(place + complex(*rng.normal(0, noise, 2)), size)]
        readings += steering.step(hands, {1: {pose: 0.9}}, index / RATE, ASPECT)
    return readings + steering.finish(len(steps) / RATE)


def test_the_pointer_is_steady_at_rest():
    places = np.array([(each.x, each.y) for each in steer(Pointer(), hold(0, 6), noise=0.05)[RATE:]])
    unfiltered = 0.05 / Pointer().reach
    assert len(places) >= 5 * RATE
    assert places[:, 0].std() < unfiltered / 2


def test_the_pointer_keeps_up_with_a_quick_hand_and_goes_the_performer_s_way():
    readings = steer(Pointer(), hold(0, 1) + move(0, 2, 0.4))
    speed = 2 / Pointer().reach / 0.4
    assert 0 < (0.9 - readings[-1].x) / speed < 0.06
    assert steer(Pointer(), move(0, 2, 0.4), view=View.MIRROR)[-1].x < 0.2


def test_the_pointer_follows_the_palm_s_texture_and_not_the_detector_s_noise():
    rng, steering, readings = np.random.default_rng(0), Steering([Pointer()], View.FACING), []
    texture = cv2.resize(rng.integers(0, 255, (30, 40, 3), np.uint8), (320, 240), interpolation=cv2.INTER_CUBIC)
    # The leap is of nearly two palms a step.
    for index, (place, _) in enumerate(hold(0, 2) + move(0, 1, 1) + hold(1, 1) + hold(-0.75, 1.5)):
        picture = np.roll(texture, round(-24 * place.real), axis=1)
        noisy = hand_at(place + complex(*rng.normal(0, 0.15, 2)))
        readings += steering.step([noisy], {}, index / RATE, ASPECT, picture)
    palms = np.array([complex(each.x, each.y) for each in readings]) * Pointer().reach
    assert abs(palms[: 2 * RATE] - palms[0]).max() < 0.01
    assert palms[[4 * RATE - 1, -1]] - palms[0] == pytest.approx([1, -0.75], abs=0.05)


@pytest.mark.parametrize(("gap", "is_kept"), [(0.5, True), (3, False)])
def test_a_drag_outlasts_its_hand_s_id_but_does_not_pass_to_another_hand(gap, is_kept):
    steering, readings = Steering([Pointer()], View.FACING), []
    for step in range(2 * RATE):
        hand = hand_at(0j) if step < RATE else hand_at(gap + 0j, number=2)
        readings += steering.step([hand], {hand.id: {"fist": 1}}, step / RATE, ASPECT)
    assert readings[-1].hand == 2
    assert all(each.pressed for each in readings[RATE - 1 :]) is is_kept


def test_a_pose_presses_the_pointer_and_a_hand_that_leaves_lets_go():
    gone = [(None, None)]
    readings = steer(
        Pointer(), hold(0, 0.2) + hold(0, 1 / 3, "fist") + gone * 2 + move(0, 1, 0.2, "fist") + gone * RATE
    )
    assert [each.pressed for each in readings[:13]] == [False] * 5 + [True] * 8
    assert [(each.hand, each.pressed) for each in readings[-2:]] == [(1, True), (None, False)]


def test_one_bad_look_neither_clicks_nor_drops():
    glimpse = 1 / RATE
    assert not any(each.pressed for each in steer(Pointer(), hold(0, 1) + hold(0, glimpse, "fist") + hold(0, 1)))
    readings = steer(Pointer(), hold(0, 1, "fist") + hold(0, glimpse, "ok") + hold(0, 1, "fist") + hold(0, 0.4))
    assert [pressed for pressed, _ in groupby(each.pressed for each in readings)] == [False, True, False]
    assert not readings[-2].pressed


def test_a_hand_that_is_raised_takes_the_pointer_unless_it_is_pressed():
    for poses, expected in (({}, 2), ({1: {"fist": 1}}, 1)):
        steering = Steering([Pointer()], View.FACING)
        for step in range(4):
            (reading,) = steering.step(
                [hand_at(2j), hand_at(-2j, number=2)][: 1 + step // 2], poses, step / RATE, ASPECT
            )
        assert reading.hand == expected


@pytest.mark.parametrize("size", [0.03, 0.15])
def test_a_slider_is_relative_and_the_same_at_any_distance(size):
    held = hold(1j, 0.3, "victory") + move(1j, -0.1j, 1, "victory") + hold(-0.1j, 1.5, "victory")
    readings = steer(Slider("volume", start=10), held + move(-0.1j, 1j, 1) + hold(1j, 1.5) + held, size)
    assert [each.value for each in readings] == sorted(each.value for each in readings)
    assert (readings[-1].value, sum(each.change for each in readings)) == (60, 50)


def test_a_slider_limits_its_rate_loses_no_change_and_goes_on_past_its_end():
    slider = Slider("volume", axis="horizontal", step=1, rate=2, start=100)
    readings = steer(slider, hold(0, 0.2, "victory") + move(0, 2.02, 2, "victory") + hold(2.02, 2, "victory"))
    assert min(np.diff([each.at for each in readings[:-1]])) > 0.4
    assert ({each.value for each in readings}, sum(each.change for each in readings)) == ({100}, 50)


def test_a_change_that_was_held_back_when_the_camera_went_is_forgotten():
    steering, readings = Steering([Slider("volume", step=1, rate=1)], View.FACING), []
    for start in (0, 3600):
        for index, (place, pose) in enumerate(hold(0, 0.3, "victory") + move(0, -1j, 0.5, "victory")):
            readings += steering.step([hand_at(place)], {1: {pose: 1}}, start + index / RATE, ASPECT)
    first, second = readings
    assert (second.value, second.change) == (first.value + first.change, first.change)


def test_dropping_the_hand_after_letting_go_moves_no_slider():
    assert steer(Slider("volume"), hold(0, 1, "victory") + move(0.5j, 5j, 0.4)) == []


def test_a_trembling_hand_moves_no_slider():
    assert steer(Slider("volume"), hold(0, 10, "victory"), noise=0.05) == []


@pytest.mark.parametrize(("turns", "low", "high"), [(3, 45, 55), (-3, -55, -45)])
def test_a_dial_turns_once_the_hand_keeps_circling(turns, low, high):
    assert low <= sum(each.change for each in steer(Dial("lamp"), circles(turns), noise=0.03)) <= high


def test_a_dial_can_be_turned_back_at_once_and_must_be_started_again_after_a_rest():
    changes = [each.change for each in steer(Dial("lamp"), circles(2) + circles(-0.9))]
    assert changes[0] > 0 > changes[-1]
    assert steer(Dial("lamp"), circles(2) + hold(1, 1.5) + circles(0.8)) == steer(Dial("lamp"), circles(2))


def test_a_dial_ignores_a_wave_half_a_circle_and_circles_without_its_pose():
    wave = [(math.sin(step * 0.7) + 0.1j * math.cos(step * 0.7), None) for step in range(6 * RATE)]
    assert steer(Dial("lamp"), wave, noise=0.03) == steer(Dial("lamp"), circles(0.6) + hold(-1, 1)) == []
    assert steer(Dial("lamp", pose="point"), circles(3)) == []
    assert steer(Dial("lamp", pose="point"), circles(3, "point")) != []


def test_a_hand_that_holds_a_control_makes_no_other_gesture():
    steering = Steering([Slider("volume")], View.FACING)
    events = [Event(label, 1, 0, 0, 0, hand) for label, hand in (("swipe_up", 1), ("victory", 1), ("swipe_up", 2))]
    assert not any(map(steering.claims, events))
    for seconds in (0, 0.2):
        steering.step([hand_at(0j)], {1: {"victory": 1}}, seconds, ASPECT)
    assert list(map(steering.claims, events)) == [True, False, False]
    steering.step([], {}, 1, ASPECT)
    assert not any(map(steering.claims, events))


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: [Slider("a", low=5, high=5)], "low and high"),
        (lambda: [Slider("a", high=1)], "step: is 5"),
        (lambda: [Dial("a", start=101)], "start"),
        (lambda: [Dial("a", rate=math.nan)], "rate"),
        (lambda: [Dial("a"), Dial("a")], "two controls have this name"),
        (lambda: [Slider("a", pose="wave")], "unknown pose wave; choose from open_palm"),
        (Pointer, "must be a list"),
    ],
)
def test_a_bad_control_is_refused(make, cause):
    with pytest.raises(HandflowError, match=cause):
        handflow.load("commands", "poses").stream(controls=make())


def test_watching_gives_readings_and_places_in_the_whole_frame(monkeypatch, swipe_clip):
    monkeypatch.setattr(PalmPatch, "shift_in", lambda *_: 0j)  # The made-up hand is still, though the picture is not.
    monkeypatch.setattr(HandSession, "hands", [Hand(7, 0.25, 0.5, 0.2)])
    monkeypatch.setattr(HandSession, "poses_in", lambda *_: {7: {"fist": 1}})
    model, zone = handflow.load("poses"), (0.5, 0, 1, 0.5)
    readings = [
        each for each in model.watch(swipe_clip, zone=zone, controls=[Pointer()]) if not isinstance(each, Event)
    ]
    assert [(each.hand, each.x, each.y, each.pressed) for each in readings[-2:]] == [
        (7, pytest.approx(0.75), 0.5, True),
        (None, pytest.approx(0.75), 0.5, False),
    ]
    assert model.stream(zone=zone).hands == [Hand(7, 0.625, 0.25, 0.1)]


def test_a_stream_s_pointer_keeps_still_while_the_picture_does(monkeypatch):
    rng = np.random.default_rng(0)
    monkeypatch.setattr("handflow.runtime.hands.following.STILL_SCENE_SECONDS", 0)
    monkeypatch.setattr(HandSession, "hands", property(lambda _: [hand_at(complex(*rng.normal(0, 0.15, 2)))]))
    picture = cv2.resize(rng.integers(0, 255, (30, 40, 3), np.uint8), (320, 240))
    stream, places = handflow.load("poses").stream(controls=[Pointer(pose=None)]), []
    for step in range(RATE):
        stream.push(picture, step / RATE)
        places += [each.x for each in stream.readings]
    assert len(places) > RATE / 3
    assert np.ptp(places) < 0.001


def test_a_pose_is_read_from_a_raised_hand_even_as_it_moves(monkeypatch):
    """The classifier is a stand-in that always sees the first pose."""
    detection = [0.0] * detections.COLUMNS
    detection[detections.SCORE], detection[detections.SIZE] = 1, 0.1
    model, steps = handflow.load("poses"), iter(range(RATE))

    def detected(*_):
        detection[detections.X] = (step := next(steps)) * 0.04 - 0.3
        detection[detections.AXIS] = 0, -1 if step < 6 else 1  # The fingers point up, and then hang.
        return [detection.copy()]

    scores = np.eye(len(model.labels) + 1, dtype=np.float32)[1]
    monkeypatch.setattr("handflow.runtime.hands.following.detected", detected)
    monkeypatch.setattr("handflow.runtime.hands.session.look_at", lambda *_: Look(scores, 1, 0j, 0.1, scores))
    stream, pressed = model.stream(controls=[Pointer(pose=model.labels[0])]), []
    for image, seconds in moving_square(12, step=8, fps=RATE):
        stream.push(image, seconds)
        pressed += [each.pressed for each in stream.readings]
    assert [each for each, _ in groupby(pressed)] == [False, True, False]


def test_a_value_reaches_its_actions_and_each_step_its_direction_s(tmp_path):
    def noting(name):
        program = "import os, sys; print(sys.argv[2], os.environ['HANDFLOW_VALUE'], file=open(sys.argv[1], 'a'))"
        return json.dumps([sys.executable, "-c", program, name, "{value}% {change}"])

    tables = f"run = {noting('any')}\nincrease.run = {noting('up')}\ndecrease.run = {noting('down')}"
    path = written(tmp_path, f"[cameras.hall]\nsource = 0\nwake = 'wave'\n[cameras.hall.dials.lamp]\n{tables}")
    with Dispatcher(read_config(path).cameras[0].plan, "") as dispatcher:
        dispatcher.adjust(Adjustment("lamp", 0, 1, 40.0, -10.0), "hall")
        dispatcher.adjust(Adjustment("other", 0, 1, 5, 5), "hall")
    notes = {each.name: each.read_text() for each in tmp_path.iterdir() if each != path}
    assert notes == {"any": "40% -10 40\n", "down": "40% -5 40\n" * 2}


def test_a_slow_action_gets_the_latest_value_and_the_whole_change():
    told, free = [], threading.Event()
    lane = Lane(lambda notice: (told.append(notice.about), free.wait()), [], "", merging=True)
    for value in range(1, 6):
        lane.submit(Notice("hall", Adjustment("lamp", 0, 1, value, 1)))
        until(lambda: told)
    free.set()
    lane.close()
    assert [(each.value, each.change) for each in told] == [(1, 1), (5, 4)]
