import subprocess
import sys
import zipfile
from pathlib import Path

from handflow.parallel import in_processes


def test_the_wheel_holds_everything_that_runs(tmp_path, swipe_clip):
    root = Path(__file__).parent.parent
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, root],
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
