"""Clips listed in a CSV table."""

import csv
import math
import re
from collections.abc import Iterable
from pathlib import Path

from handflow.datasets.clips import Clip
from handflow.datasets.rows import listed_path, rows_under
from handflow.errors import HandflowError
from handflow.files import replacing
from handflow.terms import SPLIT_NAMES, folded

TABLE_NAME = "clips.csv"
_THOUSANDS_OR_DECIMAL = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


def read_table(path: Path) -> list[Clip] | None:
    """Columns are `path` and `label`, and optionally `group`, `split`, `start` and `end`."""
    rows = rows_under(path, "path", "label")
    if rows is None:
        return None
    clips, marks, columns = [], _DecimalMarks(), set[str]()
    for place, cells in rows:
        clips.append(_clip(path.parent, place, cells))
        columns.update(cells)
        for column in ("start", "end"):
            marks.note(place, cells.get(column, ""))
    marks.check()
    strange = sorted(each for each in columns if "start" in each or "begin" in each)
    if strange and "start" not in columns and len({clip.path for clip in clips}) < len(clips):
        raise HandflowError(f"{path}: lists spans by {strange[0]}; give them in seconds, in columns start and end")
    return clips


class _DecimalMarks:
    """1,200 may be a little over a second or twenty minutes. The table's other times usually say which."""

    def __init__(self) -> None:
        self._certain: set[str] = set()  # With "" for a whole number.
        self._doubtful: dict[str, str] = {}

    def note(self, place: str, time: str) -> None:
        mark = "," if "," in time else "." if "." in time else ""
        if _THOUSANDS_OR_DECIMAL.fullmatch(time):
            self._doubtful.setdefault(mark, f"{place}: {time}")
        elif mark or time.strip("0"):
            self._certain.add(mark)

    def check(self) -> None:
        for mark, where in self._doubtful.items():
            if mark not in self._certain and (self._certain if mark == "," else "," in self._certain):
                raise HandflowError(f"{where} may be thousands or a decimal; write times with no thousands separator")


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
        raise HandflowError(
            f"{place}: start and end must be seconds, such as 1200.5, in that order, not {' and '.join(times)}"
        )
    split = folded(cells.get("split", ""))
    if split and split not in SPLIT_NAMES:
        raise HandflowError(f"{place}: the split must be train, val or test, not {split}")
    path = listed_path(folder, cells["path"])
    return Clip(path, cells["label"], start, end, cells.get("group", ""), SPLIT_NAMES.get(split))


def write_table(path: Path, rows: Iterable[tuple[str, str, str]]) -> None:
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("path", "label", "group"), *rows])
