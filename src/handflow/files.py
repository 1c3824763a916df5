"""Reading text, and writing files without ever leaving half of one."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from handflow.errors import HandflowError

if TYPE_CHECKING:
    from filelock import BaseFileLock

MOST_LIST_MB, MOST_LINES, LONGEST_LINE = 200, 1_000_000, 1_000_000
_DRAFT, _LOCK = ".handflow-draft-", "-lock"
SIGNATURE = "Made by handflow"  # Near the start or end of an output that a later run may replace.
_SIGNED_BYTES = 4096


@contextmanager
def replacing(path: Path, durable: bool = False) -> Iterator[Path]:
    """Gives a draft to write, which takes the place of `path` only if the block finishes.

    A `durable` file is on the disk before it takes that place, so it survives a power cut as well as a kill.
    """
    with draft_of(path) as draft:
        yield draft
        if durable:
            _sync(draft)
        draft.replace(path)


def write_together(contents: Mapping[Path, bytes], outdated: Iterable[Path]) -> None:
    """The first file lists the others. The `outdated` ones go before it comes, so it lists whatever is there."""
    with ExitStack() as stack:
        drafts = {}
        for path, content in contents.items():
            drafts[path] = stack.enter_context(draft_of(path))
            drafts[path].write_bytes(content)
            _sync(drafts[path])
        for path in outdated:
            path.unlink(missing_ok=True)
        for path, draft in drafts.items():
            draft.replace(path)


def check_writable(path: Path) -> None:
    """For before long work."""
    with draft_of(path) as draft:
        draft.write_bytes(b"\0")  # An empty file can be made on a full disk.


@contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """A hidden file beside `path`, removed after the block. After a kill, the next process to write there does it."""
    name = _DRAFT + os.urandom(6).hex()
    draft, claim = path.parent / (name + path.suffix), path.parent / (name + _LOCK)
    try:
        if path.is_dir():
            raise HandflowError(f"{path}: is a folder; give a file name")
        path.parent.mkdir(parents=True, exist_ok=True)
        _sweep(path.parent)
        try:
            with lock_on(claim):
                # What was private stays so.
                draft.touch(path.stat().st_mode & 0o666 | 0o600 if path.exists() else 0o666)
                yield draft
        except HandflowError as error:  # The block may have passed the draft to a writer that names it.
            error.args = tuple(str(fault).replace(str(draft), str(path)) for fault in error.args)
            raise
        finally:
            draft.unlink(missing_ok=True)
            claim.unlink(missing_ok=True)
    except OSError as error:
        raise HandflowError(f"{path}: cannot be written: {error.strerror or error}") from error


def lock_on(path: Path) -> BaseFileLock:
    """The system lets go of it when its process ends, however that happens."""
    from filelock import FileLock  # It takes as long to import as the command line takes to start.

    return FileLock(path, thread_local=False)


def is_locked(path: Path) -> bool:
    try:
        with lock_on(path).acquire(blocking=False):
            return False
    except OSError:
        return True


@cache  # Or writing many files to one folder would list it for each.
def _sweep(folder: Path) -> None:
    for claim in folder.glob(f"{_DRAFT}*{_LOCK}"):
        if not is_locked(claim):
            with suppress(OSError):
                # The lock goes last, in case this process is killed too.
                for left in sorted(folder.glob(claim.name.removesuffix(_LOCK) + "*"), key=claim.__eq__):
                    left.unlink(missing_ok=True)


def _sync(path: Path) -> None:
    with path.open("r+b") as written:
        os.fsync(written)


def read_text(path: Path, most_mb: int = 1) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            # A pipe or a device has no size, so the reading has a limit too.
            text = None if path.stat().st_size > most_mb * 10**6 else file.read(most_mb * 10**6)
            if text is None or file.read(1):
                raise HandflowError(f"{path}: is larger than the limit of {most_mb} MB")
            return text
    except OSError as error:
        raise HandflowError(f"{path}: cannot be read: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise HandflowError(f'{path}: is not UTF-8 text; save it as UTF-8, or "CSV UTF-8"') from error


def read_lines(path: Path) -> list[str]:
    """Of a file that lists clips or strokes."""
    text = read_text(path, MOST_LIST_MB)
    if text.count("\n") > MOST_LINES:
        raise HandflowError(f"{path}: has more than the limit of {MOST_LINES:,} lines")
    lines = text.split("\n")
    if max(map(len, lines)) > LONGEST_LINE:
        raise HandflowError(f"{path}: has a line longer than the limit of {LONGEST_LINE:,} characters")
    return lines


def check_replaceable(out: Path, source: object = None) -> None:
    """An output may take the place of an empty file, or of one with the signature that is not its own `source`."""
    if not out.exists() or out.is_dir():
        return
    if isinstance(source, str | os.PathLike) and os.path.exists(source) and out.samefile(source):  # noqa: PTH110
        raise HandflowError(f"{out}: is also the input; write to another file")
    if not out.is_file():
        raise not_ours(out)
    with out.open("rb") as file:
        start = file.read(_SIGNED_BYTES)
        file.seek(max(0, out.stat().st_size - _SIGNED_BYTES))
        if start and SIGNATURE.encode() not in start + file.read():
            raise not_ours(out)


def not_ours(path: Path) -> HandflowError:
    return HandflowError(f"{path}: exists, and is not handflow's own output; give another name, or remove it first")
