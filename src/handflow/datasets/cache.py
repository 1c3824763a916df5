"""Decoded and measured clips, kept on disk under a digest of their content and settings.

Entries are plain arrays in plain files. diskcache and joblib.Memory unpickle what they read, so whoever could write to
a shared cache could run code, and diskcache's SQLite index is not safe on a network disk.
"""

import ast
import hashlib
import io
import os
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import cache, lru_cache
from importlib.metadata import version
from pathlib import Path

import numpy as np
import platformdirs

from handflow.arrays import Arrays
from handflow.errors import HandflowError
from handflow.files import replacing
from handflow.video.folders import pictures_in

DEFAULT_LIMIT_GB = 10.0
_RELEASE = version("handflow")
_PACKAGE = Path(__file__).parent.parent
# What turns a clip into an entry, the built-in encoder included. A change to a network alone keeps the entries.
MEASURING_CODE = ("video", "motion", "datasets", "simulate", "runtime", "models", "teaching", "training/heads")
TRAINING_CODE = (*MEASURING_CODE, "networks", "training", "papers")
_BLOCK_BYTES = 4096
_LAST = "the end"  # A damaged archive may just seem to have fewer members.
_SLACK = 1 / 16  # Of the limit, that a process may write before it tidies again.
_slack_left = Counter[Path]()


def cache_folder() -> Path:
    return Path(os.environ.get("HANDFLOW_CACHE") or platformdirs.user_cache_dir("handflow", appauthor=False))


def key_of(*parts: object) -> str:
    """The release is part of every key, so an upgrade never reads what older code wrote."""
    return hashlib.sha256(repr((_RELEASE, *parts)).encode()).hexdigest()[:32]


@cache
def code_digest(parts: tuple[str, ...]) -> str:
    """Of these folders of the package, since a clone changes without its release changing. Comments do not count."""
    files = [file for part in parts for file in sorted((_PACKAGE / part).rglob("[!.]*.*")) if file.suffix != ".pyc"]
    # Parsing them would slow every command, so the answer is kept under a digest of their bytes.
    memo = cache_folder() / "code" / key_of(*map(content_digest, files))
    with suppress(OSError, ValueError):
        if digest := memo.read_text():
            return digest
    digest = key_of(*(_syntax(file) if file.suffix == ".py" else content_digest(file) for file in files))
    with suppress(HandflowError), replacing(memo) as draft:
        draft.write_text(digest)
    return digest


def _syntax(file: Path) -> str:
    tree = ast.parse(file.read_bytes())
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node):
            del node.body[0]
    return ast.dump(tree)


def content_digest(path: Path) -> str:
    """Of a video file or a folder of frames."""
    try:
        status = path.stat()
        return _digest(path, status.st_size, status.st_mtime_ns) if path.is_file() else _folder_digest(path)
    except OSError as error:
        raise HandflowError(f"{path}: cannot be read: {error.strerror}") from error


def _folder_digest(folder: Path) -> str:
    return key_of(*map(content_digest, pictures_in(folder)))


@lru_cache(maxsize=2**13)  # Many clips may be spans of one long video.
def _digest(file: Path, size: int, changed: int) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()[:32]


class Cache:
    """Entries appear whole or not at all, so processes may share a cache, and be killed."""

    def __init__(self) -> None:
        self._folder = cache_folder() / "clips"
        limit = os.environ.get("HANDFLOW_CACHE_GB") or DEFAULT_LIMIT_GB
        try:
            self._limit_bytes = max(0, int(float(limit) * 1e9))
        except ValueError, OverflowError:
            raise HandflowError(f"HANDFLOW_CACHE_GB must be a number of gigabytes, not {limit!r}") from None

    def fetch(self, key: str, make: Callable[[], Arrays]) -> Arrays:
        path = self._folder / key[:2] / f"{key_of(key, code_digest(MEASURING_CODE))}.npz"
        # Damage raises many kinds of exception, in zipfile and in NumPy.
        with suppress(Exception), np.load(io.BytesIO(path.read_bytes())) as stored:
            arrays = dict(stored)
            del arrays[_LAST]
            with suppress(OSError):
                os.utime(path)
            return arrays
        arrays = make()
        size = max(_BLOCK_BYTES, sum(each.nbytes for each in arrays.values()))
        if size <= self._limit_bytes:
            # A full disk or another process's tidying costs time, not the run.
            with suppress(OSError, HandflowError):
                with replacing(path) as draft:
                    np.savez(draft, allow_pickle=False, **arrays, **{_LAST: np.zeros(0)})
                _slack_left[self._folder] -= size
                if _slack_left[self._folder] < 0:
                    self._tidy()
        return arrays

    def _tidy(self) -> None:
        """Keeps the most recently used. There is no index that a kill or a network disk could damage."""
        entries = [(entry.stat(), entry) for entry in self._folder.glob("??/" + "[0-9a-f]" * 32 + ".npz")]
        room = self._limit_bytes
        for status, entry in sorted(entries, key=lambda each: -each[0].st_mtime_ns):
            room -= max(_BLOCK_BYTES, status.st_size)
            if room < 0:
                entry.unlink(missing_ok=True)
        _slack_left[self._folder] = int(self._limit_bytes * _SLACK)
