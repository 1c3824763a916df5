"""Reading text, and writing files without ever leaving half of one."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from handflow.errors import HandflowError


@contextmanager
def replacing(path: Path, durable: bool = False) -> Iterator[Path]:
    """Gives a draft to write, which takes the place of `path` only if the block finishes.

    A `durable` file is on the disk before it takes that place, so it survives a power cut as well as a kill.
    """
    draft = _draft_of(path)
    try:
        yield draft
        if durable:
            with draft.open("r+b") as written:
                os.fsync(written)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def check_writable(path: Path) -> None:
    """For before long work."""
    _draft_of(path).unlink()


def _draft_of(path: Path) -> Path:
    try:
        if path.is_dir():
            raise HandflowError(f"{path}: is a folder; give a file name")
        draft = path.with_name(f".{path.stem[:50]}.{secrets.token_hex(4)}{path.suffix}")
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.touch()
    except OSError as error:
        raise HandflowError(f"{path}: cannot be written: {error.strerror}") from error
    return draft


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise HandflowError(f"{path}: cannot be read: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise HandflowError(f"{path}: is not UTF-8 text; save it as UTF-8") from error


def refuse_to_overwrite(source: object, out: Path) -> None:
    if isinstance(source, str | os.PathLike) and out.exists() and Path(source).resolve() == out.resolve():
        raise HandflowError(f"{out}: is also the input; write to another file")
