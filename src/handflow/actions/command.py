"""Running a program."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import IO

from handflow.actions.notice import Notice
from handflow.errors import HandflowError

PATIENCE_SECONDS = 30
QUOTED_BYTES = 1000


class Command:
    """It runs in `folder`. With `quote_stderr`, what it says there goes into its error, and not to the terminal."""

    def __init__(self, arguments: Sequence[str], folder: Path, must_exist: bool, quote_stderr: bool = False) -> None:
        self._name = os.path.expanduser(arguments[0])  # noqa: PTH111 (Path drops a leading ./)
        self._folder, self._quote_stderr = folder.absolute(), quote_stderr
        wanted = str(self._folder / self._name) if os.path.dirname(self._name) else self._name  # noqa: PTH120
        found = shutil.which(wanted)
        # Windows finds only an .exe by its bare name.
        self._arguments, self._found = [str(Path(found).absolute()) if found else wanted, *arguments[1:]], bool(found)
        if not found and must_exist:
            if wanted != self._name and Path(wanted).is_file():
                raise HandflowError(f"{wanted} is not executable")
            hint = "; give each argument as its own item" if " " in arguments[0] else ""
            raise HandflowError(f"there is no program {wanted}{hint}")
        if Path(found or "").suffix.lower() in (".bat", ".cmd") and len(arguments) > 1:
            raise HandflowError(f"{arguments[0]} would pass its arguments through a shell")

    def __str__(self) -> str:
        """An argument may be a secret."""
        return f"run {self._name}" + ("" if self._found else " (which is not installed)")

    def __call__(self, notice: Notice) -> None:
        if not self._quote_stderr:
            return self._run(notice, None)
        with tempfile.TemporaryFile() as stderr:  # A pipe would stop a program that is left to run.
            try:
                return self._run(notice, stderr)
            except HandflowError as error:
                stderr.seek(max(0, stderr.seek(0, os.SEEK_END) - QUOTED_BYTES))
                raise HandflowError(error, *stderr.read().decode(errors="replace").strip().splitlines()) from None

    def _run(self, notice: Notice, stderr: IO[bytes] | None) -> None:
        program, *arguments = self._arguments
        # Its own session, or group on Windows, keeps Ctrl-C from cutting it short.
        process = subprocess.Popen(
            [program, *map(notice.fill, arguments)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=stderr,
            cwd=self._folder,
            env=os.environ | notice.environment,
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        try:
            if code := process.wait(PATIENCE_SECONDS):
                raise HandflowError(f"it exited with code {code}")
        except subprocess.TimeoutExpired:
            raise HandflowError(f"it is still running after {PATIENCE_SECONDS} s, and is left to run") from None
