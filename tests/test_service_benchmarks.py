"""That the benchmarks of the service and the pointer measure what they say. No time is judged here."""

from itertools import islice
from pathlib import Path

import av
import numpy as np
import pytest


@pytest.fixture(autouse=True)
def _importable(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent.parent / "benchmarks")


def test_a_known_jitter_and_lag_are_measured():
    from pointer import Reference, jitters, lag_of

    def path(times):
        """In palms. It rests for 20 s, and then sways."""
        return np.sin(3 * np.maximum(times - 20, 0))

    times, landmarks = np.arange(600) / 20, np.zeros((600, 21, 2))
    landmarks[:, 9, 1] = 0.1
    landmarks[..., 0] = 0.1 * path(times)[:, None]
    noise = np.random.default_rng(0).normal(0, 0.01, len(times))
    run = times, path(times - 0.08) + noise + 0j, Reference(landmarks, times, 1)
    assert np.median(list(jitters(*run))) == pytest.approx(0.01, rel=0.15)
    assert lag_of([run]) == pytest.approx(0.08, abs=0.01)


def test_a_camera_counts_the_gestures_that_it_sends(tmp_path):
    from ip_cameras import GESTURE, PIECE_FRAMES, RATE, Cameras, recording

    cameras = Cameras(recording((128, 72), tmp_path), period=2, speed=1000, lasting=5)
    with cameras.running(), av.open(f"{cameras.url}/1") as video:
        frames = list(islice(video.decode(video=0), 5 * PIECE_FRAMES))
    pieces = np.array([each.to_ndarray(format="gray") for each in frames], float).reshape(5, PIECE_FRAMES, -1)
    assert (np.ptp(pieces, axis=1).max(axis=1) > 60).tolist() == [False, True, False, True, False]
    assert cameras.made == {("1", GESTURE): 2}
    assert frames[-1].time == pytest.approx((5 * PIECE_FRAMES - 1) / RATE)
