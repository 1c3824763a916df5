import numpy as np
import pytest

from handflow.runtime.model_file import Manifest
from handflow.runtime.picture_events import PictureEventDecoder
from handflow.runtime.steps import Reading

MANIFEST = Manifest(
    inputs="", labels=["none", "swipe", "wave"], repeating=["wave"], thresholds={"swipe": 0.8, "wave": 0.8}
)


def spot(label, scores, timing=(0.5, 0)):
    """Scores come ten a second, from second 10."""
    spotter, events = PictureEventDecoder(MANIFEST, 0, MANIFEST.thresholds), []
    for step, score in enumerate(scores):
        event = np.array([1 - score, score * (label == "swipe"), score * (label == "wave")])
        events.append(spotter.spot(Reading(event, event, np.array(timing), None, None, 0), 10 + step / 10))
    return [event for event in events if event]


def test_a_score_that_wavers_fires_once():
    assert len(spot("swipe", [0.9, 0.5, 0.9] * 10)) == 1


def test_a_score_that_falls_and_rises_fires_twice():
    assert len(spot("swipe", [0.9, 0.9, 0.1, 0.1, 0.1, 0.9])) == 2


def test_a_low_score_never_fires():
    assert spot("swipe", [0.79] * 10) == []


@pytest.mark.parametrize("scores", [[0.9] * 35, [0.9, 0.1] * 17])
def test_a_wave_that_goes_on_fires_once_a_second(scores):
    assert np.diff([event.at for event in spot("wave", scores)]) == pytest.approx([1, 1, 1])


def test_a_wave_that_is_over_does_not_fire_again():
    assert len(spot("wave", [0.9] * 15, timing=(2, 0.3))) == 1


def test_an_event_carries_the_gesture_s_times():
    (event,) = spot("swipe", [0.9], timing=(0.7, 0.2))
    assert (event.start, event.end, event.at) == pytest.approx((9.3, 9.8, 10))


def test_an_event_from_the_steps_after_a_video_s_end_is_dated_by_those_steps():
    scores = np.array([0.1, 0.9, 0])
    reading = Reading(scores, scores, np.array([0.9, 0.3]), None, None, seconds=10.2)
    event = PictureEventDecoder(MANIFEST, 0, MANIFEST.thresholds).spot(reading, 10)
    assert (event.start, event.end, event.at) == pytest.approx((9.3, 9.9, 10))
