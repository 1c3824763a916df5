"""Editing a TOML file that a person edits too, so that all else in it stays byte for byte."""

import codecs
import shutil
import threading
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from handflow.errors import HandflowError
from handflow.files import read_text, replacing

_editing = threading.Lock()


def read_toml(path: Path) -> dict[str, Any]:
    """A missing file is an empty one."""
    try:
        return tomllib.loads(read_text(path) if path.exists() else "")
    except tomllib.TOMLDecodeError as error:
        raise HandflowError(f"{path.name} is not valid TOML: {error}. Correct it in an editor.") from error


@contextmanager
def editing(path: Path) -> Iterator[tomlkit.TOMLDocument]:
    """Gives the file as it is now, and writes it back if the block changes it."""
    with _editing:
        read_toml(path)
        target = path.resolve()  # A link stays a link.
        before = target.read_bytes() if target.exists() else b""
        text = before.decode("utf-8-sig")
        # tomlkit ends the lines that it adds with LF.
        newline = "\r\n" if text.count("\r\n") == text.count("\n") > 0 else "\n"
        text = text.replace(newline, "\n")
        try:
            document = tomlkit.parse(text)
            yield document
        except TOMLKitError as error:
            raise _unsafe(path) from error
        text = _with_new_value_lifted(text, document.as_string())
        if not _means(text, document):
            raise _unsafe(path)
        after = codecs.BOM_UTF8 * before.startswith(codecs.BOM_UTF8) + text.replace("\n", newline).encode()
        if after != before:
            with replacing(target, durable=True) as draft:
                draft.write_bytes(after)
                if target.exists():
                    shutil.copymode(target, draft)


def _with_new_value_lifted(before: str, after: str) -> str:
    """tomlkit puts a new value just above the next table, which would part that table from the comment over it."""
    old, new = before.split("\n"), after.split("\n")
    at = next((index for index, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), None)
    if at is None or not old[at].lstrip().startswith("["):
        return after
    added, place = new[at : at + len(new) - len(old)], at
    if [*old[:at], *added, *old[at:]] != new:
        return after
    while place and old[place - 1].lstrip().startswith("#"):
        place -= 1
    while place and not old[place - 1].strip():
        place, added = place - 1, list(filter(None, added))
    return "\n".join([*old[:place], *added, *old[place:]])


def _means(text: str, document: tomlkit.TOMLDocument) -> bool:
    """In a rare layout, tomlkit writes a value into another table."""
    with suppress(tomllib.TOMLDecodeError):
        return tomllib.loads(text) == document.unwrap()
    return False


def _unsafe(path: Path) -> HandflowError:
    return HandflowError(f"The studio cannot make that change without disturbing {path.name}. Make it in an editor.")
