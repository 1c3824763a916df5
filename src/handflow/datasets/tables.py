"""Clips listed in a CSV table."""

import csv
import io
import math
from collections.abc import Iterable
from pathlib import Path

from handflow.datasets.clips import Clip
from handflow.errors import HandflowError
from handflow.files import read_text, replacing

TABLE_NAME = "clips.csv"


def read_table(path: Path) -> list[Clip]:
    """Columns are `path` and `label`, and optionally `start` and `end`. Paths are from the table's folder."""
    text = read_text(path)
    for delimiter in ",;\t":
        try:
            rows = [
                [cell.strip() for cell in row]
                for row in csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
            ]
        except csv.Error as error:
            raise HandflowError(f"{path}: is not a CSV table: {error}") from error
        for above, row in enumerate(rows):
            header = [cell.casefold() for cell in row]
            if {"path", "label"} <= set(header):
                body = enumerate(rows[above + 1 :], above + 2)
                return [
                    _clip(path, number, dict(zip(header, cells, strict=False))) for number, cells in body if any(cells)
                ]
    raise HandflowError(f"{path}: has no header row with the columns path and label")


def _clip(table: Path, number: int, cells: dict[str, str]) -> Clip:
    for column in ("path", "label"):
        if not cells.get(column):
            raise HandflowError(f"{table}, row {number}: the {column} is missing")
    times = cells.get("start") or "0", cells.get("end") or str(math.inf)
    try:
        start, end = (float(time.replace(",", ".")) for time in times)
    except ValueError:
        start = end = math.nan
    if not 0 <= start < end:
        raise HandflowError(
            f"{table}, row {number}: start and end must be seconds, in that order, not {' and '.join(times)}"
        )
    return Clip(table.parent / cells["path"].replace("\\", "/"), cells["label"], start, end)


def write_table(path: Path, rows: Iterable[tuple[str, str, str]]) -> None:
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("path", "label", "group"), *rows])
