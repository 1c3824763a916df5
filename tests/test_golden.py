"""What the networks are shown. Stored models learnt from these numbers, so a change needs a new `inputs` name."""

from pathlib import Path

import numpy as np
import pytest

from handflow.motion.inputs import MotionReader
from handflow.motion.looks import Looker
from handflow.motion.paths import drawn_path, outlines
from handflow.runtime.hands.following import TrackingSession
from handflow.runtime.hands.readers import look_at
from handflow.runtime.hands.tracks import Tracker
from handflow.video.frame import Frame

GOLDEN = Path(__file__).parent / "models" / "inputs.npz"


def frames():
    """A ringed disc crosses a smooth wall. Only NumPy draws it, so that no library's release changes it."""
    y, x = np.mgrid[:240, :320]
    wall = 90 + 30 * np.sin(x / 23)[..., None] * np.cos(y[..., None] / (17, 19, 29))
    for index in range(6):
        radius = np.hypot(x - 90 - 16 * index, y - 130 + 5 * index)[..., None]
        yield np.where(radius < 30, (200, 160, 130) + 25 * np.cos(radius / 3), wall).astype(np.uint8), index / 15


class Spy:
    def __init__(self, *outputs):
        self._outputs = outputs

    def run(self, picture):
        self.seen = picture.copy()
        return [each.copy() for each in self._outputs]


def inputs():
    reader, detector, classifier = MotionReader(flip=True), Spy(np.zeros((6, 26))), Spy(*np.zeros((3, 3)))
    follower, tracker = TrackingSession(detector), Tracker()
    for index, (image, seconds) in enumerate(frames()):
        motion = reader.read(image, seconds)
        follower.step(Frame(seconds, image.view))
        tracker.update([[0.8, index / 20, 0.1, 0.1 + index / 200, *np.sin(np.arange(22))]], seconds)
    look_at(classifier, image, 0.05 - 0.05j, 0.1)
    look = Looker(flip=True).look(image, motion)
    track = np.array([[step / 20, np.sin(step) / 9, 0.5, 0.1, 0.9, 0.1] for step in range(12)])
    return {
        "maps": motion.maps,
        "context": motion.context,
        "look": look.picture[::4, ::4],
        "look weights": look.weights,
        "pictures": detector.seen[:, ::2, ::2],
        "crop": classifier.seen,
        "observations": tracker.observations(4 / 3, first_person=False),
        "outline": outlines([drawn_path(track)]),
    }


@pytest.mark.parametrize(
    "name", ["maps", "context", "look", "look weights", "pictures", "crop", "observations", "outline"]
)
def test_an_input_is_what_stored_models_learnt_from(name):
    with np.load(GOLDEN) as stored:
        golden, now = stored[name].astype(float), inputs()[name]
    # OpenCV rounds a little differently from one processor to another.
    assert np.abs(now - golden).sum() <= 0.01 * np.abs(golden - golden.mean()).sum()
