"""Running a program."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from handflow.errors import HandflowError
from handflow.runtime.spotting import Event

PATIENCE_SECONDS = 30


class Command:
    def __init__(self, arguments: Sequence[str], must_exist: bool) -> None:
        self._name = os.path.expanduser(arguments[0])  # noqa: PTH111 (Path drops a leading ./)
        program = shutil.which(self._name)
        # Windows finds only an .exe by its bare name.
        self._arguments, self._found = [program or self._name, *arguments[1:]], bool(program)
        if not program and must_exist:
            hint = "; give each argument as its own item" if " " in arguments[0] else ""
            raise HandflowError(f"there is no program {arguments[0]}{hint}")
        if Path(program or "").suffix.lower() in (".bat", ".cmd") and len(arguments) > 1:
            raise HandflowError(f"{arguments[0]} would pass its arguments through a shell")

    def __str__(self) -> str:
        """An argument may be a secret."""
        return f"run {self._name}" + ("" if self._found else " (which is not installed)")

    def __call__(self, event: Event) -> None:
        told = {"HANDFLOW_GESTURE": event.label, "HANDFLOW_SCORE": f"{event.score:.3f}"}
        # Its own session, or group on Windows, keeps Ctrl-C from cutting it short.
        process = subprocess.Popen(
            self._arguments,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            env=os.environ | told,
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        try:
            if code := process.wait(PATIENCE_SECONDS):
                raise HandflowError(f"it exited with code {code}")
        except subprocess.TimeoutExpired:
            raise HandflowError(f"it is still running after {PATIENCE_SECONDS} s, and is left to run") from None
