"""Errors as the page shows them. The layers below word theirs for the command line."""

import os
import re
from pathlib import Path

_CLAUSE_WITH_AN_OPTION = re.compile(r"(?:;|, or) [^;,]*?(?<= )--[a-z].*")


def for_page(error: BaseException | str, folder: Path) -> str:
    """Without advice that needs a command line, and with the project's files named from its folder."""
    if isinstance(error, OSError) and error.strerror:
        error = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    prefixes = "|".join(re.escape(f"{each}{os.sep}") for each in (folder.absolute(), folder))
    lines = [
        _CLAUSE_WITH_AN_OPTION.sub("", re.sub(rf"(?<!\S)(?:{prefixes})", "", line)) for line in str(error).splitlines()
    ]
    # A line with a colon starts with a name, which keeps its spelling.
    return "\n".join(line if ": " in line else line[:1].upper() + line[1:] for line in lines)
