"""A command replaces its own earlier output, and nothing else."""

import json
import os
import shutil
import time

import cv2
import pytest
from media import cli, moving_square, write_video

from handflow import HandflowError
from handflow.datasets.cache import cache_folder
from handflow.datasets.clips import Clip
from handflow.evaluation.results_page import ResultsPage
from handflow.terms import View
from handflow.workflows.runs import KEPT_SECONDS, run_folder


@pytest.fixture(autouse=True)
def _clip(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    (tmp_path / "data" / "none").mkdir(parents=True)
    shutil.copy(write_video(tmp_path / "clip.mp4", moving_square(6)), tmp_path / "data" / "none")


@pytest.mark.parametrize(
    ("line", "name"),
    [
        *((f"watch clip.mp4 --draw a.{kind}", f"a.{kind}") for kind in ("mp4", "mov", "mkv")),
        *((f"template clip.mp4 --out a.{kind}", f"a.{kind}") for kind in ("png", "jpg", "webp", "bmp", "tif")),
        ("eval data --report a.html", "a.html"),
        ("export digits --out .", "step.onnx"),
        ("export digits --out .", "model.json"),
        ("export digits --out .", "vectors.png"),
    ],
)
def test_only_earlier_output_is_replaced(line, name, tmp_path):
    out, precious = tmp_path / name, (tmp_path / "clip.mp4").read_bytes()
    assert cli(*line.split()).exit_code == 0
    os.utime(out, (0, 0))
    assert cli(*line.split()).exit_code == 0
    assert out.stat().st_mtime > 0
    assert not line.startswith("template") or cv2.imread(name).shape == (120, 160, 3)
    out.write_bytes(precious)
    result = cli(*line.split())
    assert result.exit_code == 1
    assert f"{name}: exists, and is not handflow's own output" in result.stderr
    assert out.read_bytes() == precious


def test_a_rendered_or_recorded_clip_is_no_drawing(tmp_path):
    (tmp_path / "zed.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg"><path d="M0 0H9L0 9H9"/></svg>')
    assert cli("simulate", "--paths", "zed.svg", "--out", "rendered").exit_code == 0
    assert "not handflow's own output" in cli("watch", "--draw", *tmp_path.glob("rendered/*/*.mp4"), "clip.mp4").stderr


def test_an_empty_file_is_replaced(tmp_path):
    (tmp_path / "a.png").touch()
    assert cli("template", "clip.mp4", "--out", "a.png").exit_code == 0


def test_another_tool_s_model_json_is_kept(tmp_path):
    (tmp_path / "model.json").write_text('{"format": "layers-model"}')
    assert cli("export", "digits", "--out", ".").exit_code == 1
    assert not (tmp_path / "step.onnx").exists()


def test_an_export_removes_the_graphs_of_the_last_one_and_no_others(tmp_path):
    earlier = {"labels": ["none", "a"], "precision": "float32", "graphs": {"clip.onnx": {}, "data/none/clip.mp4": {}}}
    (tmp_path / "model.json").write_text(json.dumps(earlier))
    for name in ("clip.onnx", "mine.onnx"):
        (tmp_path / name).write_text("graph")
    assert cli("export", "digits", "--out", ".").exit_code == 0
    assert {path.name for path in tmp_path.glob("*.onnx")} == {"step.onnx", "pipeline.onnx", "mine.onnx"}
    assert (tmp_path / "data/none/clip.mp4").exists()


@pytest.mark.parametrize("name", ["results.md", "results.json", "templates.png", "templates.svg"])
def test_a_reproduction_replaces_only_its_own_page(tmp_path, name):
    page = ResultsPage(tmp_path, "title", "a recipe")
    page.templates([Clip(tmp_path / "clip.mp4", "a")], View.FACING)
    page.write()
    ResultsPage(tmp_path, "again", "a recipe")
    (tmp_path / name).write_text("mine")
    with pytest.raises(HandflowError, match=f"{name}: exists"):
        ResultsPage(tmp_path, "again", "a recipe")


def test_tidying_the_cache_leaves_another_program_s_runs():
    other = cache_folder() / "runs" / "experiment-1"
    other.mkdir(parents=True)
    os.utime(other, (0, time.time() - 2 * KEPT_SECONDS))
    with run_folder("new"):
        assert other.exists()
