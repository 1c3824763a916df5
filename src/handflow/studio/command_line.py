"""A command as it is typed in the page becomes a list of arguments."""

import os
import re
import shlex

from handflow.errors import HandflowError

SHELL_OPERATOR = re.compile("[|&;<>]+")
_WINDOWS = os.name == "nt"
_ESCAPE = "" if _WINDOWS else "\\"  # On Windows, backslashes part a path.
_ESCAPED = "(?!)" if _WINDOWS else r"\\."
_PIECES = re.compile(
    rf"""{_ESCAPED}|'[^']*'|"(?P<quoted>(?:{_ESCAPED}|[^"])*)"|(?P<bare>{SHELL_OPERATOR.pattern}|[$`*]|(?<=\s)~)"""
)
_EXPANSIONS = re.compile(rf"{_ESCAPED}|(?P<bare>[$`])")


def arguments_of(line: str) -> list[str]:
    """Refuses what only a shell would act on, since the program would get it as plain text."""
    words = shlex.shlex(line, posix=True)
    words.whitespace_split, words.commenters, words.escape = True, "", _ESCAPE
    try:
        arguments = list(words)
    except ValueError as error:
        raise HandflowError("The command has a quote that is not closed, or ends in a backslash.") from error
    for piece in _PIECES.finditer(line.strip()):
        for mark in (piece, *_EXPANSIONS.finditer(piece["quoted"] or "")):
            if mark["bare"]:
                raise HandflowError(
                    f"No shell runs the command, so {mark['bare']} would not work. For a shell, write "
                    f"{'cmd /c' if _WINDOWS else 'sh -c'} 'your command'. For plain text, put it in single quotes."
                )
    return arguments
