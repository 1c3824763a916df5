"""Clips listed in a CSV table."""

import csv
import io
import math
import os
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

from handflow.datasets.clips import Clip
from handflow.errors import HandflowError
from handflow.files import read_text, replacing
from handflow.terms import SPLIT_NAMES

TABLE_NAME = "clips.csv"

Row = tuple[str, dict[str, str]]  # Where it is, for messages, and its cells by column.


def rows_under(path: Path, *columns: str) -> list[Row] | None:
    """The rows below the header that has these columns, or None if there is no such header."""
    text = read_text(path)
    for delimiter in ",;\t":
        rows = _rows(path, text, delimiter)
        for _, cells in rows:
            header = [cell.casefold() for cell in cells]
            if set(columns) <= set(header):
                return [(place, _by_column(place, header, cells)) for place, cells in rows]
    return None


def _rows(path: Path, text: str, delimiter: str) -> Iterator[tuple[str, list[str]]]:
    try:
        for number, row in enumerate(csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True), 1):
            if any(cells := [cell.strip() for cell in row]):
                yield f"{path}, row {number}", cells
    except csv.Error as error:
        raise HandflowError(f"{path}: is not a CSV table: {error}") from error


def _by_column(place: str, header: list[str], cells: list[str]) -> dict[str, str]:
    if any(cells[len(header) :]):
        raise HandflowError(f"{place}: has more cells than the header; put a value with a comma in it in quotes")
    return dict(zip(header, cells, strict=False))


def read_table(path: Path) -> list[Clip] | None:
    """Columns are `path` and `label`, and optionally `group`, `split`, `start` and `end`."""
    rows = rows_under(path, "path", "label")
    return None if rows is None else [_clip(path.parent, place, cells) for place, cells in rows]


def listed_path(folder: Path, text: str) -> Path:
    """macOS and other systems store accents differently, and a table may have come from either."""
    path = folder / text.replace("\\", "/")
    spellings = (Path(unicodedata.normalize(form, str(path))) for form in ("NFC", "NFD") if not text.isascii())
    return next((each for each in spellings if os.path.lexists(each)), path)


def _clip(folder: Path, place: str, cells: dict[str, str]) -> Clip:
    for column in ("path", "label"):
        if not cells.get(column):
            raise HandflowError(f"{place}: the {column} is missing")
    times = cells.get("start") or "0", cells.get("end") or str(math.inf)
    try:
        start, end = (float(time.replace(",", ".")) for time in times)
    except ValueError:
        start = end = math.nan
    if not 0 <= start < end:
        raise HandflowError(f"{place}: start and end must be seconds, in that order, not {' and '.join(times)}")
    split = cells.get("split", "").casefold()
    if split and split not in SPLIT_NAMES:
        raise HandflowError(f"{place}: the split must be train, val or test, not {split}")
    path = listed_path(folder, cells["path"])
    return Clip(path, cells["label"], start, end, cells.get("group", ""), SPLIT_NAMES.get(split))


def write_table(path: Path, rows: Iterable[tuple[str, str, str]]) -> None:
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("path", "label", "group"), *rows])
