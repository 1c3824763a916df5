import os
import subprocess
import sys
import zipfile
from importlib.metadata import distributions
from pathlib import Path

import numpy as np
import pytest

from handflow import HandflowError
from handflow.motion.flow import tv_l1
from handflow.parallel import in_processes

ROOT = Path(__file__).parent.parent


def test_the_wheel_holds_everything_that_runs(tmp_path, swipe_clip):
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT],
        check=True,
        capture_output=True,
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {
            "handflow/py.typed",
            "handflow/simulate/pen_digits.npy",
            "handflow/models/teaching.npz",
            "handflow/studio/page/app.js",
            "handflow/evaluation/report.html",
        } <= set(wheel.namelist())
        wheel.extractall(tmp_path)
    program = f"import handflow; print(handflow.__file__, handflow.load().classify({str(swipe_clip)!r}).label)"
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True, capture_output=True, text=True)
    assert done.stdout.split() == [str(tmp_path / "handflow" / "__init__.py"), "swipe_left"]


def test_workers_follow_a_change_of_folder(tmp_path, monkeypatch):
    for name in ("first", "second"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "note").write_text(name)
        monkeypatch.chdir(tmp_path / name)
        assert set(in_processes(Path.read_text, [Path("note")] * 4)) == {name}


def required_opencv(folder, **environment):
    """By the build's own hook, in a Python whose packages are those in `folder`."""
    program = (
        f"import site, hatchling.build as build; site.getsitepackages = lambda: [{str(folder)!r}];"
        f"site.getusersitepackages = lambda: {str(folder)!r}; build.prepare_metadata_for_build_wheel({str(folder)!r})"
    )
    subprocess.run([sys.executable, "-c", program], cwd=ROOT, env=os.environ | environment, check=True)
    (built,) = distributions(name="handflow", path=[str(folder)])
    return [each.partition(">")[0] for each in built.requires if each.startswith("opencv")]


def test_it_depends_on_the_opencv_that_is_there_or_else_on_one_without_windows(tmp_path):
    assert required_opencv(tmp_path) == ["opencv-contrib-python-headless"]
    (tmp_path / "opencv_python-4.13.0.dist-info").mkdir()
    assert required_opencv(tmp_path) == ["opencv-python"]
    assert required_opencv(tmp_path, HANDFLOW_OPENCV="opencv-contrib-python") == ["opencv-contrib-python"]


def test_tv_l1_names_the_opencv_that_it_needs(monkeypatch):
    monkeypatch.delattr("cv2.optflow")
    with pytest.raises(HandflowError, match="opencv-contrib-python"):
        tv_l1(*np.zeros((2, 32, 32), np.uint8))


def test_macos_does_not_warn_of_two_copies_of_ffmpeg(tmp_path):
    for name in ("av", "cv2"):
        (tmp_path / f"{name}.py").write_text("import os; os.write(2, b'objc: Class is implemented in both')")
    program = "import os, sys; sys.platform = 'darwin'; import handflow.video, av, cv2; os.write(2, b'still heard')"
    assert subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True).stderr == b"still heard"
