"""The tracker, the zoom and the event decoder, on detections that the tests make up."""

import cmath

import numpy as np
import pytest

from handflow.runtime.hands import detections as columns
from handflow.runtime.hands import tracks
from handflow.runtime.hands.decoding import EventDecoder
from handflow.runtime.hands.detections import HEIGHT, WIDTH
from handflow.runtime.hands.tracks import Tracker
from handflow.runtime.hands.zoom import SMALLEST_HEIGHT, Activity, Window, framing

STEP = 1 / 15


def detection(place, flow=0j, score=0.9, size=0.1, neck=None):
    row, to_neck = np.zeros(columns.COLUMNS), 0j if neck is None else (neck - place) / size
    row[:4] = score, place.real, place.imag, size
    row[columns.FLOW], row[columns.NECK] = (flow.real / size, flow.imag / size), (to_neck.real, to_neck.imag)
    return row.tolist()


def test_hands_that_cross_quickly_keep_their_ids():
    tracker = Tracker()
    for step in range(7):
        x = 0.2 * step - 0.55
        tracker.update([detection(complex(-x, 0.05), -0.2 + 0j), detection(complex(x, -0.05), 0.2 + 0j)], step * STEP)
    assert {track.id: round(track.place.real, 2) for track in tracker.tracks} == {1: -0.65, 2: 0.65}


@pytest.mark.parametrize(("hidden_seconds", "identity"), [(0.5, 1), (2, 2)])
def test_a_hand_keeps_its_id_through_a_short_absence(hidden_seconds, identity):
    tracker = Tracker()
    tracker.update([detection(0j)], 0)
    tracker.update([], 0.3)
    assert not tracker.tracks[0].is_reported(0.3)
    tracker.update([detection(0.05j)], hidden_seconds)
    assert [track.id for track in tracker.tracks] == [identity]


def test_a_faint_detection_continues_a_track_and_starts_none():
    tracker = Tracker()
    tracker.update([detection(0j), detection(0.5 + 0j, score=0.2)], 0)
    tracker.update([detection(0.02 + 0j, score=0.2), detection(0.5 + 0j, score=0.2)], STEP)
    assert [(track.id, track.place) for track in tracker.tracks] == [(1, 0.02)]


def test_in_a_crowd_a_moving_hand_takes_a_still_one_s_place():
    tracker, still = Tracker(), [detection(complex(x, 0.3), score=0.8) for x in (-0.6, -0.2, 0.2, 0.6)]
    for step in range(5):
        tracker.update([*still, detection(-0.3j, score=0.7)], step * STEP)
    assert [track.id for track in tracker.tracks] == [1, 2, 3, 4]
    tracker.update([*still, detection(-0.3j, 0.08 + 0j, score=0.7)], 5 * STEP)
    assert -0.3j in [track.place for track in tracker.tracks]


def test_mirroring_observations_is_observing_the_mirror_image():
    rng, seen = np.random.default_rng(0), []
    rows = rng.normal(0, 0.03, (6, 2, columns.COLUMNS))
    rows[..., :4] += [(0.8, -0.1, 0, 0.2), (0.8, 0.3, 0.1, 0.2)]
    for signs in (1, tracks.MIRROR[: columns.COLUMNS]):
        tracker = Tracker()
        for step, each in enumerate(rows * signs):
            tracker.update(each.tolist(), step * STEP)
        seen.append(tracker.observations(4 / 3, first_person=False))
    assert seen[0][0, tracks.PARTNER_FLOW].all()
    assert seen[1] == pytest.approx(seen[0] * tracks.MIRROR, abs=1e-6)


@pytest.mark.parametrize("shape", [(240, 320), (180, 320), (320, 180), (17, 400)])
@pytest.mark.parametrize("box", [None, (0.1, -0.3, 0.2, -0.2)])
def test_a_window_shows_a_point_where_its_geometry_says(shape, box):
    (rows, width), picture = shape, np.ones((HEIGHT, WIDTH, 3), np.uint8)
    y, x = (np.mgrid[:rows, :width] + 0.5 - np.array(shape)[:, None, None] / 2) / rows
    window = framing([box] if box else [], width / rows, None)
    spot = np.exp(-((x - 0.15) ** 2 + (y + 0.25) ** 2) / (0.025 * window.height) ** 2)
    window.cut(np.dstack([255 * spot] * 3).astype(np.uint8), picture)
    found = np.array(np.unravel_index(picture[..., 0].argmax(), (HEIGHT, WIDTH))) + 0.5
    expected = np.array([-0.25 - window.y, 0.15 - window.x]) * HEIGHT / window.height + (HEIGHT / 2, WIDTH / 2)
    assert found == pytest.approx(expected, abs=max(1.5, HEIGHT / window.height / rows))


def test_the_window_closes_in_on_a_small_movement_and_then_stays_put():
    activity, room = Activity(4 / 3), np.full((240, 320), 120, np.uint8)
    activity.notices(room, 0)
    activity.keep()
    assert not activity.notices(room + np.random.default_rng(0).integers(0, 6, room.shape, np.uint8), 0.1)
    room[40:60, 250:270] = 220
    assert activity.notices(room, 0.2)
    window = framing([activity.box(0.2)], 4 / 3, Window(0, 0, 1))
    assert window.height < 1.2 * SMALLEST_HEIGHT
    assert (window.x, window.y) == pytest.approx((0.4, -0.29), abs=0.03)
    assert framing([activity.box(0.3)], 4 / 3, window) is window
    assert activity.box(5) is None


def fired(label, scores, hands=lambda step: [detection(0j)]):
    decoder = EventDecoder(dict.fromkeys(("swipe", "wave", "circle"), 0.8), {"wave": 0.9}, ["circle"])
    tracker, events = Tracker(), []
    for step, score in enumerate(scores):
        tracker.update(hands(step), step * STEP)
        events += [(step, each.id) for each in tracker.tracks if decoder.fires(each, {label: score}, step * STEP)]
    return events


@pytest.mark.parametrize(
    ("label", "scores", "steps"),
    [
        ("swipe", [0.79] * 10, []),
        ("swipe", [0.9, 0.5] * 10, [0]),
        ("swipe", [0.9] + [0.1] * 7 + [0.9], [0, 8]),
        ("wave", ([0.9] * 20 + [0.1] * 8) * 5, [0]),
        ("wave", [0.9] + [0.1] * 20 + [0.9], [0, 21]),
    ],
)
def test_a_gesture_fires_once_however_long_it_lasts(label, scores, steps):
    assert [step for step, _ in fired(label, scores)] == steps


@pytest.mark.parametrize("steps_a_turn", [12, 40])
def test_a_circle_fires_once_a_turn_at_any_pace(steps_a_turn):
    def circling(step):
        before, now = (0.15 * cmath.exp(2j * np.pi * each / steps_a_turn) for each in (step - 1, step))
        return [detection(now, now - before, neck=0j)]

    steps = [step for step, _ in fired("circle", [0.9] * round(3.6 * steps_a_turn), circling)]
    assert np.diff(steps) == pytest.approx([steps_a_turn] * 3, abs=1)


@pytest.mark.parametrize(("necks", "ids"), [((0j, 0j), [1]), ((-0.4 + 0j, 0.4 + 0j), [1, 2])])
def test_two_hands_of_one_person_wave_once_and_two_people_once_each(necks, ids):
    def hands(step):
        return [detection(complex(x, 0), neck=neck) for x, neck in zip((-0.2, 0.2), necks, strict=True)]

    assert [identity for _, identity in fired("wave", [0.9] * 20, hands)] == ids


def test_a_return_stroke_on_a_new_track_does_not_fire_once_the_wait_is_over():
    decoder, tracker = EventDecoder({"right": 0.5, "left": 0.5}, {}, []), Tracker()
    tracker.update([detection(complex(x, 0), neck=0j) for x in (-0.2, 0.2)], 0)
    lost, found = tracker.tracks
    assert decoder.fires(lost, {"right": 0.9}, 0) == "right"
    assert not any(decoder.fires(found, {"left": 0.9}, seconds) for seconds in np.arange(0.6, 1.6, STEP))
    assert decoder.fires(found, {"left": 0.9}, 2.5) == "left"
