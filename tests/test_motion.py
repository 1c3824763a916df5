import cv2
import numpy as np
import pytest
from media import moving_square

from handflow.motion.inputs import CONTEXT_NAMES, MotionReader
from handflow.motion.looks import Looker
from handflow.motion.pictures import small_grey, working_size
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


@pytest.mark.parametrize("size", [(640, 480), (1280, 720), (1080, 1920), (3840, 2160)])
def test_a_large_frame_shrinks_to_much_the_same_picture(size):
    small = working_size(size[0] / size[1])
    scenery = cv2.resize(np.random.default_rng(0).integers(0, 256, (12, 16, 3), np.uint8), size)
    exact = cv2.resize(cv2.cvtColor(scenery, cv2.COLOR_RGB2GRAY), small, interpolation=cv2.INTER_AREA)
    assert cv2.absdiff(small_grey(scenery, small), exact).mean() < 1


def test_repeated_frames_look_like_a_slower_camera():
    slow = moving_square(10, fps=8)
    repeated = [(image, seconds + extra) for image, seconds in slow for extra in (0, 1 / 16)]
    assert all(np.array_equal(a.maps, b.maps) for a, b in zip(steps(slow), steps(repeated), strict=True))


def test_a_still_scene_takes_five_steps_a_second_and_then_fewer():
    times = np.array([step.seconds for step in steps(moving_square(200, step=0))])
    assert np.diff(times[times < 1.5]) == pytest.approx(0.2)
    assert np.diff(times[times > 2]) == pytest.approx(0.6)


@pytest.mark.parametrize("rest_frames", range(60, 69))
def test_the_first_frame_of_a_movement_is_a_step_however_long_the_rest(rest_frames):
    moving = [image for image, _ in moving_square(3, step=2)]
    frames = [(image, index / 15) for index, image in enumerate([moving[0]] * rest_frames + moving[1:])]
    assert rest_frames / 15 in [step.seconds for step in steps(frames)]


def test_a_creeping_hand_loses_every_other_frame_and_a_quick_one_none():
    slow, quick = (steps(moving_square(15, step=step, fps=15)) for step in (1, 8))
    assert (len(slow), len(quick)) == (7, 14)


def test_looks_are_further_apart_in_motion_that_goes_on():
    to_and_fro = [image for image, _ in moving_square(10, step=8)]
    frames = [(image, index / 5) for index, image in enumerate((to_and_fro + to_and_fro[::-1]) * 5)]
    looker, pictures = Looker(flip=False), {seconds: image for image, seconds in frames}
    times = np.array([step.seconds for step in steps(frames) if looker.look(pictures[step.seconds], step)])
    assert ((times < 2.1).sum(), (times > 10).sum()) == (10, pytest.approx(28, abs=1))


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
