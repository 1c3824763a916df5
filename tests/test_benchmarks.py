"""That the benchmarks still run, and measure what they say. No time is judged here."""

import re
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from handflow.datasets.clips import Clip
from handflow.simulate.given_paths import Sketch
from handflow.simulate.rng import Rng
from handflow.video.sources import read_frames

BENCHMARKS = Path(__file__).parent.parent / "benchmarks"


@pytest.fixture(autouse=True)
def _importable(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)


def test_a_quick_run_prints_ratios_and_draws_them(tmp_path):
    command = [sys.executable, BENCHMARKS / "run.py", "load", "push", "--quick", "--work", tmp_path]
    done = subprocess.run([*command, "--plot", tmp_path / "plot.png"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert len(re.findall(r"^\| Python \|.* ms .*\| [\d/.]+ \|", done.stdout, re.MULTILINE)) == 2
    assert (tmp_path / "plot.png").stat().st_size < 60_000


def test_a_looped_video_is_as_long_as_its_name_says(tmp_path):
    from speed.inputs import Inputs

    times = [frame.seconds for frame in read_frames(Inputs(tmp_path, tmp_path).video("240p", 7))]
    np.testing.assert_allclose(times, np.arange(210) / 30, atol=1e-3)


def test_the_peer_forgives_gaps_and_a_stray_point_and_never_matches_its_own_scene():
    from tracker_free import fingertip_path, peer_label

    def track(*corners):
        points = np.vstack([np.linspace(a, b, 10) for a, b in pairwise(corners)])
        return points[:, None].repeat(21, axis=1)

    caret, check = track((0, 90), (50, 0), (99, 90)), track((0, 0), (50, 90), (99, 0))
    poor = 0.3 * caret + 200
    poor[[0, 3, 4, 5, 13]], poor[16] = np.nan, 0
    known = {("caret", "a"): caret, ("check", "a"): check, ("own", "b"): poor}
    templates = [(Clip(Path(), label, group=group), fingertip_path(each)) for (label, group), each in known.items()]
    clip = Clip(Path(), "caret", group="b")
    assert peer_label(fingertip_path(poor), clip, templates) == "caret"
    assert peer_label(fingertip_path(poor * np.nan), clip, templates) == "none"


def test_the_graffiti_stand_in_uses_each_stroke_once_and_its_fists_follow_them():
    from graffiti import cast, staged

    zed = np.vstack([np.linspace(a, b, 30) for a, b in pairwise([(0, 0), (7, 0), (0, 9), (7, 9)])])
    sketches = [Sketch(label, writer, zed + n) for label in "0123456789" for writer in "ABCDEFG" for n in range(10)]
    takes = cast(sketches)
    assert len({take.name for take in takes}) == len({id(take.sketch) for take in takes}) == 600
    with pytest.raises(SystemExit, match="18 sittings of 20"):
        cast([each for each in sketches if each.group != "G"])
    for take in takes[::60]:
        scene = staged(take, Rng(0))
        fist = scene.hands([scene.people[0].at(np.linspace(0, take.seconds, len(zed)))]).centre[:, scene.acting_hand]
        assert (np.abs(fist) < (2 / 3, 1 / 2)).all()
        assert all(np.corrcoef(ours, true)[0, 1] > 0.95 for ours, true in zip(fist.T, zed.T, strict=True))
