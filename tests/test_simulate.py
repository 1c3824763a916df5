import csv
import json

import numpy as np
import pytest
from media import cli, records

from handflow.simulate.camera import Shot
from handflow.simulate.figure import Figure
from handflow.simulate.gestures import SWIPES, THRUSTS, vocabulary
from handflow.simulate.render import busier_hand, render
from handflow.simulate.repertoire import SUBJECTS, practice_scene
from handflow.simulate.rng import Rng
from handflow.simulate.scenes import Stage
from handflow.simulate.sensor import Sensor


def pixels(subject, seed):
    return np.array([frame.image for frame in render(practice_scene(subject, Rng(seed)), (64, 48))])


@pytest.mark.parametrize("subject", SUBJECTS)
def test_the_seed_decides_the_video(subject):
    assert np.array_equal(pixels(subject, 1), pixels(subject, 1))
    assert not np.array_equal(pixels(subject, 1), pixels(subject, 2))


@pytest.mark.parametrize("shot", Shot)
@pytest.mark.parametrize(("gesture", "way"), list(zip(SWIPES, [(-1, 0), (1, 0), (0, -1), (0, 1)], strict=True)))
def test_a_swipe_goes_the_way_its_label_says(shot, gesture, way):
    travels = []
    for seed in range(3):
        stage = Stage(shot, Rng(seed), aspect=1)
        stage.trimmed(gesture)
        frames = list(render(stage.scene(10, harsh=False), (48, 48)))
        travels.append(frames[-1].hand - frames[0].hand)
    travel = np.median(travels, axis=0)
    assert travel @ way > 0.8 * np.linalg.norm(travel)


@pytest.mark.parametrize("shot", [Shot.CLOSE, Shot.MEDIUM, Shot.FIRST_PERSON])
@pytest.mark.parametrize(("gesture", "sign"), list(zip(THRUSTS, (1, -1), strict=True)))
def test_a_push_goes_away_from_the_performer(shot, gesture, sign):
    stage = Stage(shot, Rng(3), aspect=1)
    stage.trimmed(gesture)
    scene = stage.scene(30, harsh=False)
    (actor, look), (span,) = scene.people[-1], scene.spans
    before, after = Figure(actor, look, np.array([span.start, span.end])).tip(actor.side)
    assert sign * (after - before)[2] > 0.1


def test_a_slow_camera_repeats_frames():
    shown, taken = Sensor(frames_per_second=30, distinct_per_second=6).schedule(0.99, Rng(0))
    assert (len(shown), len(set(taken))) == (30, 6)


def test_simulate_writes_a_dataset_that_eval_reads(tmp_path):
    assert cli("simulate", "--out", tmp_path, "--count", 2).exit_code == 0
    with (tmp_path / "clips.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 20
    assert {tmp_path / row["path"] for row in rows} == set(tmp_path.glob("*/*"))
    assert all(row["path"].startswith(row["label"] + "/") for row in rows)
    assert records(cli("eval", tmp_path, "--json"))[0]["accuracy"] >= 0.8


def test_given_strokes_read_correctly_in_the_default_view(tmp_path):
    strokes = {2: [(0, 2), (2, 0), (5, 0), (6, 3), (0, 10), (7, 10)], 7: [(0, 0), (6, 0), (4, 5), (2, 10)]}
    lines = [json.dumps({"label": label, "group": "A", "points": points}) for label, points in strokes.items()]
    (tmp_path / "paths.jsonl").write_text("\ufeff" + "\r\n\r\n".join(lines), encoding="utf-8")
    assert cli("simulate", "--out", tmp_path / "out", "--paths", tmp_path / "paths.jsonl", "--count", 3).exit_code == 0
    assert "7/7_0003.mp4,7,A" in (tmp_path / "out" / "clips.csv").read_text()
    assert records(cli("eval", tmp_path / "out", "--model", "digits", "--json"))[0]["accuracy"] >= 0.8


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("not json", "Invalid JSON"),
        ('{"label": "a"}', "points: Field required"),
        ('{"label": "../a", "points": [[0, 0], [1, 1]]}', "label: use letters"),
        ('{"label": "a", "group": "=1+1", "points": [[0, 0], [1, 1]]}', "group: use letters"),
        ('{"label": "a", "points": [[0, 0], [NaN, 1]]}', "points"),
        ('{"label": "a", "points": [[1, 1], [1, 1]]}', "all its points are in one place"),
    ],
)
def test_a_bad_stroke_is_refused_before_anything_is_written(tmp_path, line, cause):
    (tmp_path / "paths.jsonl").write_text('{"label": "a", "points": [[0, 0], [1, 1]]}\n' + line)
    result = cli("simulate", "--out", tmp_path / "out", "--paths", tmp_path / "paths.jsonl")
    assert result.exit_code == 1
    assert f"paths.jsonl, line 2: {cause}" in result.stderr
    assert not (tmp_path / "out").exists()


def test_a_folder_in_use_is_left_alone(tmp_path):
    (tmp_path / "clips.csv").write_text("mine")
    assert "is not empty" in cli("simulate", "--out", tmp_path).stderr
    assert (tmp_path / "clips.csv").read_text() == "mine"


def test_a_figure_before_a_webcam_stays_in_the_picture():
    lost = 0
    for seed in range(150):
        stage = Stage(Shot.MEDIUM, Rng(900, seed), aspect=4 / 3)
        stage.gesture(vocabulary("digits")[seed % 10])
        scene = stage.scene(30, harsh=False)
        places, _ = busier_hand(scene, np.linspace(scene.spans[0].start, scene.spans[0].end, 30))
        lost += (np.abs(places) > (0.77, 0.6)).any(axis=1).mean() > 0.1
    assert lost <= 4
