import os
import re
import shutil
import subprocess
import sys

import cv2
import pytest
from media import COMMAND, cli, records, write_folder

from handflow.cli.output import progress_bars
from handflow.video.sources import read_frames
from handflow.workflows import watching
from handflow.workflows.demo import PROGRAMME


def test_classify_goes_on_past_a_bad_source(swipe_clip, tmp_path):
    typed = f"{swipe_clip.parent}/./{swipe_clip.name}"
    result = cli("classify", tmp_path / "absent.mp4", typed, "--json")
    assert result.exit_code == 1
    assert result.stderr == f"handflow: {tmp_path / 'absent.mp4'}: no such file or folder\n"
    (answer,) = records(result)
    assert list(answer) == ["source", "label", "score", "scores"]
    assert (answer["source"], answer["label"]) == (typed, "swipe_left")


def test_watch_goes_on_past_a_bad_source(swipe_clip, tmp_path):
    result = cli("watch", swipe_clip, tmp_path, swipe_clip, "--json", "--view", "mirror")
    assert result.exit_code == 1
    first, second = records(result)
    assert list(first) == ["source", "label", "score", "start", "end", "at", "hand", "x", "y"]
    assert first["label"] == "swipe_right"
    assert first == second


@pytest.mark.parametrize("command", ["classify", "watch"])
def test_worker_processes_give_the_same_output_in_the_same_order(swipe_clip, tmp_path, monkeypatch, command):
    copies = [shutil.copy(swipe_clip, tmp_path / f"{index}.mp4") for index in range(4)]
    arguments = command, *copies[:2], tmp_path / "absent.mp4", *copies[2:], "--json", "--view", "mirror"
    shared, in_processes = [], watching.in_processes
    monkeypatch.setattr(watching, "threads", lambda: 2)
    monkeypatch.setattr(watching, "in_processes", lambda *a, **k: shared.append(a) or in_processes(*a, **k))
    alone = cli(*arguments)
    assert not shared
    monkeypatch.setattr(watching, "SECONDS_WORTH_SHARING", 0)
    together = cli(*arguments)
    assert shared
    assert (together.exit_code, together.stdout, together.stderr) == (1, alone.stdout, alone.stderr)
    assert [each["source"] for each in records(together)] == list(map(str, copies))


def test_a_folder_with_a_number_for_a_name_is_not_a_camera(swipe_frames, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_folder(tmp_path / "34870", swipe_frames[::2])
    assert [each["label"] for each in records(cli("watch", "34870", "--json"))] == ["swipe_left"]


def test_a_file_name_cannot_control_the_terminal():
    assert "a\\x1b[2J[red]b.mp4" in cli("classify", "a\x1b[2J[red]b.mp4").stderr


def test_progress_shows_names_as_text(capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    with progress_bars() as progress:
        progress("[/stage]", 1, 2, "[red]:smile:\x1b]0;title\a")
    shown = re.sub(r"\x1b\[[\d;]*m", "", capsys.readouterr().err)
    assert r"[/stage] 1/2: [red]:smile:\x1b]0;title\x07" in shown
    assert shown.count("[/stage]") > 1  # The bar's own title.


def test_a_console_that_lacks_a_name_s_letters_gets_escapes(swipe_clip, tmp_path):
    clip = shutil.copy(swipe_clip, tmp_path / "é手.mp4")
    done = subprocess.run(
        [*COMMAND, "classify", clip], capture_output=True, check=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"}
    )
    assert done.stdout.decode("cp1252").strip().endswith("é\\u624b.mp4")


def test_onnx_runtime_s_telemetry_is_off_before_it_starts():
    program = "import handflow, os, sys; print(os.environ['ORT_DISABLE_TELEMETRY'], 'onnxruntime' in sys.modules)"
    clean = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    assert subprocess.check_output([sys.executable, "-c", program], env=clean, text=True).split() == ["1", "False"]


def test_draw_keeps_every_frame_and_shows_the_event(swipe_clip, tmp_path):
    result = cli("watch", swipe_clip, "--draw", tmp_path / "out.mp4", "--json")
    assert records(result) == records(cli("watch", swipe_clip, "--json"))
    drawn, at = list(read_frames(tmp_path / "out.mp4")), records(result)[0]["at"]
    assert [frame.seconds for frame in drawn] == pytest.approx(
        [frame.seconds for frame in read_frames(swipe_clip)], abs=1e-3
    )
    banner = [frame.image[-40:, 300:].mean() for frame in drawn if abs(frame.seconds - at) < 0.05]
    assert banner[-1] < banner[0] / 2


@pytest.mark.parametrize("command", [("watch", "--draw"), ("template", "--out")])
def test_the_input_is_never_overwritten(swipe_clip, tmp_path, command):
    clip = shutil.copy(swipe_clip, tmp_path / "a.mp4")
    result = cli(command[0], clip, command[1], clip)
    assert result.exit_code == 1
    assert "is also the input" in result.stderr
    assert clip.read_bytes() == swipe_clip.read_bytes()


@pytest.mark.parametrize("kind", ["ofmt", "mei", "mhi", "trajectory", "flow"])
def test_template_writes_a_picture(swipe_clip, tmp_path, kind):
    assert cli("template", swipe_clip, "--kind", kind, "--out", tmp_path / "new" / "a.png").exit_code == 0
    picture = cv2.imread(str(tmp_path / "new" / "a.png"))
    assert picture.shape == ((320, 320, 3) if kind == "trajectory" else (192, 256, 3))
    assert 0.02 < picture.any(axis=2).mean() < 0.7


def test_an_output_of_the_wrong_kind_is_refused(swipe_clip, tmp_path):
    assert "must end in" in cli("template", swipe_clip, "--out", tmp_path / "a.ppm").stderr
    assert "must end in" in cli("watch", swipe_clip, "--draw", tmp_path / "a.txt").stderr
    assert list(tmp_path.iterdir()) == []


def test_demo_recognises_its_whole_performance(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = cli("demo").stdout.splitlines()
    assert [line.split()[2] for line in lines[1:-2]] == list(PROGRAMME)
    assert "handflow watch 0" in lines[-1]
    assert len(list(read_frames("handflow-demo.mp4"))) > 200


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [(["--help"], {"cv2", "av", "onnxruntime", "numpy"}), (["watch", "CLIP"], {"torch", "onnx", "joblib", "PIL"})],
)
def test_heavy_libraries_load_only_when_needed(swipe_clip, arguments, unwanted):
    arguments = [swipe_clip if each == "CLIP" else each for each in arguments]
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "handflow", *arguments], capture_output=True, text=True, check=True
    )
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & unwanted
