"""Kills, full disks and runs side by side. mishaps.py makes the trials and checks what each leaves."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from handflow import files
from handflow.workflows.runs import KEPT_SECONDS, run_folder


@pytest.mark.skipif(sys.platform != "linux", reason="it forks a process that has loaded torch")
@pytest.mark.parametrize(("job", "stride"), [("Caching", 1), ("Exporting", 1), ("Recording", 1), ("Training", 31)])
def test_nothing_is_lost_and_the_next_run_goes_on(tmp_path, job, stride):
    command = [sys.executable, Path(__file__).with_name("mishaps.py"), job, tmp_path, str(stride)]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"OMP_NUM_THREADS": "1"})
    assert done.returncode == 0, done.stderr
    assert "Traceback" not in done.stderr
    trials = json.loads(done.stdout)
    assert trials["kills"] * stride > 10
    assert trials["cut"] > 1
    assert bool(trials["refusals"]) == (job != "Caching")  # A full disk costs the cache only time.


def test_a_draft_that_is_still_being_written_is_not_swept_away(tmp_path):
    with files.replacing(tmp_path / "slow") as draft:
        draft.write_text("half")
        files._sweep.cache_clear()
        files.check_writable(tmp_path / "other")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"slow": "half"}


def test_old_runs_are_removed_unless_they_are_still_going():
    with run_folder("over") as over:
        pass
    with run_folder("going") as going:
        for folder in (over, going):
            os.utime(folder, (0, time.time() - 2 * KEPT_SECONDS))
        with run_folder("new"):
            assert (over.exists(), going.exists()) == (False, True)
