"""Decoded and measured clips, kept on disk under a digest of their content and settings."""

import hashlib
import io
import os
import zipfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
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


def cache_folder() -> Path:
    return Path(os.environ.get("HANDFLOW_CACHE") or platformdirs.user_cache_dir("handflow", appauthor=False))


def key_of(*parts: object) -> str:
    """The release is part of every key, so an upgrade never reads what older code wrote."""
    return hashlib.sha256(repr((_RELEASE, *parts)).encode()).hexdigest()[:32]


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
        except (ValueError, OverflowError):
            raise HandflowError(f"HANDFLOW_CACHE_GB must be a number of gigabytes, not {limit!r}") from None

    def fetch(self, key: str, make: Callable[[], Arrays]) -> Arrays:
        path = self._folder / key[:2] / f"{key}.npz"
        with suppress(OSError, EOFError, ValueError, zipfile.BadZipFile, zlib.error):
            with np.load(io.BytesIO(path.read_bytes())) as stored:
                arrays = dict(stored)
            path.touch()
            return arrays
        arrays = make()
        # A full disk or another process's tidying costs time, not the run.
        with suppress(OSError, HandflowError):
            with replacing(path) as draft:
                np.savez(draft, allow_pickle=False, **arrays)
            self._tidy(path.parent)
        return arrays

    def _tidy(self, shelf: Path) -> None:
        """Keys spread evenly over 256 shelves, so each keeps to its share, and no index is needed."""
        entries = sorted(((entry.stat(), entry.path) for entry in os.scandir(shelf)), key=lambda e: -e[0].st_mtime_ns)
        room = self._limit_bytes // 256
        for status, path in entries:
            room -= status.st_size
            if room < 0:
                Path(path).unlink(missing_ok=True)
