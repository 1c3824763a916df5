"""Rows of delimited text, as people and spreadsheets save them."""

import csv
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import dropwhile, islice
from pathlib import Path

from handflow.errors import HandflowError
from handflow.files import read_lines
from handflow.terms import folded

MOST_TITLE_ROWS = 100
_DELIMITERS = ",;\t"
_SECONDS = re.compile(r"[ _]?(\((s|secs?|seconds)\)|(?<=[ _])(s|secs?|seconds))$")  # As in "Start (s)".

Row = tuple[str, dict[str, str]]  # Where it is, for messages, and its cells by column.


def rows_under(path: Path, *columns: str) -> Iterator[Row] | None:
    """The rows below the header that has these columns, or None if there is no such header."""
    lines = read_lines(path)
    for delimiter, index, cells in _openings(lines):
        header = [_SECONDS.sub("", folded(cell)) for cell in cells]
        if set(columns) <= set(header):
            if twice := [column for column in columns if header.count(column) > 1]:
                raise HandflowError(f"{path}, row {index + 1}: has two columns called {twice[0]}")
            # Tables that were joined end to end repeat the header.
            rows = (row for row in _rows(path, lines, index + 1, delimiter) if row[1] != cells)
            return (_by_column(*row, header) for row in rows)
    return None


def rows_like(path: Path, form: Mapping[str, str]) -> Iterator[Row] | None:
    """For a table that needs no header. `form` has a pattern for each column. None if no row near the top fits it."""

    def fits(cells: Mapping[str, str]) -> bool:
        return all(re.fullmatch(pattern, cells.get(column, "")) for column, pattern in form.items())

    def checked(rows: Iterator[Row]) -> Iterator[Row]:
        for place, cells in rows:
            if not fits(cells):
                raise HandflowError(f"{place}: expected {', '.join(form)}")
            yield place, {column: cells.get(column, "") for column in form}

    if rows := rows_under(path, *form):
        return checked(rows)
    lines = read_lines(path)
    for delimiter, _, cells in _openings(lines):
        if fits(dict(zip(form, cells, strict=False))):
            # Only a row of one cell can be a title. Any other is data, and may be faulty.
            rows = (_by_column(*row, list(form)) for row in _rows(path, lines, 0, delimiter))
            return checked(dropwhile(lambda row: not any(list(row[1].values())[1:]), rows))
    return None


def _openings(lines: Sequence[str]) -> Iterator[tuple[str, int, list[str]]]:
    """The first lines, each split by every delimiter."""
    for index, line in islice(((n, line) for n, line in enumerate(lines) if line.strip()), MOST_TITLE_ROWS + 1):
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter, skipinitialspace=True))
            yield delimiter, index, [cell.strip() for cell in cells]


def _rows(path: Path, lines: Sequence[str], start: int, delimiter: str) -> Iterator[tuple[str, list[str]]]:
    body, number = (f"{line.rstrip(' ')}\n" for line in islice(lines, start, None)), start
    try:
        # Unless it is strict, a quote that is never closed takes in the rest of the table.
        for row in csv.reader(body, delimiter=delimiter, skipinitialspace=True, strict=True):
            number += 1
            if any(cells := [cell.strip() for cell in row]):
                yield f"{path}, row {number}", cells
    except csv.Error as error:
        raise HandflowError(f"{path}, row {number + 1}: has a stray or unclosed quote ({error})") from error


def _by_column(place: str, cells: list[str], header: list[str]) -> Row:
    if any(cells[len(header) :]):
        raise HandflowError(f"{place}: has more cells than there are columns; put a value with a comma in it in quotes")
    return place, dict(zip(header, cells, strict=False))


def listed_path(folder: Path, text: str) -> Path:
    """A table may come from a system that ignores letter case, or stores accents another way."""
    if "\0" in text:
        raise HandflowError(f"{folder / text}: is no file name; it has a control character in it")
    written = Path(text.replace("\\", "/"))
    if os.path.lexists(path := folder / written):
        return path
    found = folder
    for part in written.parts:
        if not os.path.lexists(found / part):
            try:
                (part,) = _names_in(found, found.stat().st_mtime_ns)[folded(part)]
            except OSError, KeyError, ValueError:  # There is none, or there are several.
                return path
        found /= part
    return found


@lru_cache(maxsize=1024)
def _names_in(folder: Path, changed: int) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    for entry in folder.iterdir():
        names.setdefault(folded(entry.name), []).append(entry.name)
    return names
