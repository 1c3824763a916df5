"""Reading text, and writing files without ever leaving half of one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from handflow.errors import HandflowError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a draft to write, which takes the place of `path` only if the block finishes."""
    if path.is_dir():
        raise HandflowError(f"{path}: is a folder; give a file name")
    draft = path.with_name(f".{path.stem}.{os.getpid()}{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.touch()
    except OSError as error:
        raise HandflowError(f"{path}: cannot be written: {error.strerror}") from error
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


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
