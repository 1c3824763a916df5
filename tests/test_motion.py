import cv2
import numpy as np
import pytest
from media import moving_square

from handflow.motion.inputs import CONTEXT_NAMES, MotionReader
from handflow.motion.templates import motion_template
from handflow.terms import TemplateKind
from handflow.video.frame import Frame


def steps(frames, flip=False):
    reader = MotionReader(flip)
    return [step for image, seconds in frames if (step := reader.read(image, seconds))]


def context(step):
    return dict(zip(CONTEXT_NAMES, step.context, strict=True))


def template(frames, kind):
    return motion_template((Frame(seconds, lambda image=image: image) for image, seconds in frames), TemplateKind(kind))


@pytest.mark.parametrize(("flip", "sign"), [(False, 1), (True, -1)])
def test_flow_points_the_way_the_performer_moves(flip, sign):
    x, y = np.sum([step.maps[..., :2] for step in steps(moving_square(step=2), flip)], axis=(0, 1, 2))
    assert sign * x > 5 * abs(y)


def test_the_window_closes_in_on_a_small_movement():
    window = context(steps(moving_square(step=1, size=10))[-1])
    assert window["width"] < 0.4
    assert (window["centre_x"], window["centre_y"]) == pytest.approx((40 / 160 - 0.5, 0), abs=0.07)


def test_the_camera_s_own_motion_is_taken_out():
    scenery = cv2.GaussianBlur(np.random.default_rng(0).integers(0, 256, (144, 260), np.uint8), (0, 0), 2)
    scenery = cv2.normalize(scenery, None, 0, 255, cv2.NORM_MINMAX)
    last = steps([(scenery[:, 3 * index : 3 * index + 192], index / 15) for index in range(8)])[-1]
    assert context(last)["camera_x"] < -0.15
    assert np.abs(last.maps[..., 0]).mean() < 5


def test_repeated_frames_look_like_a_slower_camera():
    slow = moving_square(10, fps=8)
    repeated = [(image, seconds + extra) for image, seconds in slow for extra in (0, 1 / 16)]
    assert all(np.array_equal(a.maps, b.maps) for a, b in zip(steps(slow), steps(repeated), strict=True))


def test_a_still_scene_takes_five_steps_a_second():
    assert len(steps(moving_square(61, step=0))) == 10


def test_mei_is_where_there_was_motion():
    mei = template(moving_square(), "mei")
    assert set(np.unique(mei)) == {0, 255}
    assert mei[53:67, 22:112].all()
    assert not mei[:45].any()
    assert not mei[:, 122:].any()


def test_mhi_is_brightest_where_motion_was_latest():
    row = template(moving_square(), "mhi")[60].astype(int)
    assert 0 < row[25] < row[55] < row[85] < row[114] == 255


def test_ofmt_adds_five_times_the_flow_length():
    # A square 20 pixels wide takes 20 pixels of travel to pass any point of its track.
    ofmt = template(moving_square(), "ofmt")
    assert np.median(ofmt[55:65, 50:90]) == pytest.approx(5 * 20, rel=0.5)
    assert not ofmt[:40].any()


def test_ofmt_ignores_motion_under_its_threshold():
    assert not template(moving_square(step=1, fps=10), "ofmt").any()


def test_flow_shows_direction_as_hue():
    red, _, blue = template(moving_square(), "flow")[52:68, 30:100].mean(axis=(0, 1))
    assert red > 4 * blue
    red, _, blue = template([(image[:, ::-1].copy(), at) for image, at in moving_square()], "flow")[52:68, 60:130].mean(
        axis=(0, 1)
    )
    assert blue > 4 * red
