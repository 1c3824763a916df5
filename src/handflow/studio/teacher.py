"""Teaching in a process of its own, so that it can be cancelled, and the camera stays live.

The process writes its progress as JSON lines. It stops when its stdin closes, whether by a cancel or the studio's end.
"""

import _thread
import json
import os
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from handflow.errors import HandflowError
from handflow.studio.wording import for_page
from handflow.training.config import TrainConfig


class Teacher:
    def __init__(self) -> None:
        self.status: dict[str, Any] = {"state": "idle"}
        self._process: subprocess.Popen[str] | None = None
        self._starting = threading.Lock()

    def start(self, project: Path, model: Path, base: str | None) -> None:
        with self._starting:
            if self.status["state"] == "running":
                raise HandflowError("It is already learning.")
            # -P keeps a file in the current folder from standing in for a module.
            command = [sys.executable, "-P", "-m", __name__, str(project), str(model), base or ""]
            self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
            self.status = {"state": "running", "phase": "Starting"}
            threading.Thread(target=self._follow, args=(self._process,), daemon=True).start()

    def cancel(self) -> None:
        if self._process and self._process.stdin:
            self._process.stdin.close()
            self._process.wait()

    def _follow(self, process: subprocess.Popen[str]) -> None:
        assert process.stdin
        assert process.stdout
        outcome = None
        with process.stdout:
            for line in process.stdout:
                with suppress(ValueError):  # A library's own chatter.
                    status = json.loads(line)
                    if status["state"] != "running":
                        outcome = status
                        break
                    self.status = status
        failed = {"state": "failed", "text": "Teaching stopped unexpectedly. The terminal may say why."}
        self.status = outcome or ({"state": "cancelled"} if process.stdin.closed else failed)
        process.wait()


def _main(project: str, model: str, base: str) -> None:
    def say(**status: object) -> None:
        with suppress(OSError):  # The studio has gone, and its closed pipe is about to stop this process.
            os.write(1, f"\n{json.dumps(status)}\n".encode())

    def interrupt_when_stdin_closes() -> None:
        os.read(pipe, 1)
        _thread.interrupt_main()

    # On Windows, a waiting read holds up everything else that touches the pipe, as loading a library does to stdin.
    pipe = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    threading.Thread(target=interrupt_when_stdin_closes, daemon=True).start()
    try:
        from handflow.studio.progress import OverallProgress
        from handflow.workflows.holding_out import train_then_check

        overall = OverallProgress()

        def progress(phase: str, stage: str, done: int, total: int, remark: str) -> None:
            share = overall.advance(phase, stage, done, total)
            say(state="running", phase=phase, stage=stage, done=done, total=total, share=share)

        trained, scorecard = train_then_check(Path(project), Path(model), TrainConfig(base=base or None), progress)
        answers = [{"gesture": a.clip.label, "name": a.clip.path.name, "answer": a.label} for a in scorecard.answers]
        notes = [for_page(note, Path(project)) for note in trained.outcome.notes]
        say(state="done", gestures=trained.labels, notes=notes, answers=answers)
    except (HandflowError, OSError) as error:
        say(state="failed", text=for_page(error, Path(project)))
    except KeyboardInterrupt:
        say(state="cancelled")


if __name__ == "__main__":
    _main(*sys.argv[1:])
