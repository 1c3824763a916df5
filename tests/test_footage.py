"""Real video, scored from the outside. HANDFLOW_FOOTAGE names a folder that holds data/ and tools/score.py."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from media import cli, records

from handflow.runtime.model_file import read_model_file

FOOTAGE = Path(os.environ.get("HANDFLOW_FOOTAGE", ""))
pytestmark = pytest.mark.skipif(not os.environ.get("HANDFLOW_FOOTAGE"), reason="HANDFLOW_FOOTAGE is not set")


def score(*arguments):
    environment = os.environ | {"HANDFLOW": shlex.join([sys.executable, "-m", "handflow"])}
    command = [sys.executable, FOOTAGE / "tools" / "score.py", *arguments]
    output = subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout
    print(output)
    return json.loads(output.splitlines()[-1])


def test_trimmed_shapes():
    figures = score("shapes")
    assert figures["accuracy"] >= 98
    assert figures["rejected"] >= 75


def test_untrimmed_video():
    figures = score("live")
    assert figures["recall"] >= 94
    assert figures["recall_near"] >= 90
    assert figures["precision"] >= 96
    assert figures["events_without_gesture"] <= 1


def test_awkward_files():
    assert score("awkward") == {"failed": 0}


def test_digits_rendered_from_real_air_writing(tmp_path):
    lines = (FOOTAGE / "data" / "air-digits.jsonl").read_text().splitlines()
    (tmp_path / "paths.jsonl").write_text("\n".join(lines[::3]))
    assert cli("simulate", "--paths", tmp_path / "paths.jsonl", "--out", tmp_path / "clips").exit_code == 0
    assert score("clips", "--data", tmp_path / "clips", "--model", "digits")["accuracy"] >= 94


def test_teaching_from_one_clip_each():
    """One draw of clips, where the results are the mean of three. A clip is over a point, so this floor is lower."""
    assert score("teach-shapes", "--shots", "1", "--repeats", "1")["accuracy"] >= 92


def test_the_default_backbone_tells_signs_apart_on_other_signers(tmp_path):
    for label in ("accident", "call", "help", "thief"):
        for number, clip in enumerate(sorted((FOOTAGE / "data" / "signs" / label).glob("*_01.mp4"))[:11]):
            folder = tmp_path / "signs" / ("train" if number < 5 else "test") / label
            folder.mkdir(parents=True, exist_ok=True)
            shutil.copy(clip, folder)
    model = tmp_path / "signs.handflow"
    assert cli("train", tmp_path / "signs", "--out", model).exit_code == 0
    assert read_model_file(model).manifest.backbone
    (result,) = records(cli("eval", tmp_path / "signs", "--model", model, "--json"))
    assert result["accuracy"] >= 0.8
