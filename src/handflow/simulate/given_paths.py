"""Strokes that a user gives, as JSON Lines."""

from pathlib import Path
from typing import Annotated

import numpy as np
import pydantic

from handflow.errors import HandflowError
from handflow.files import read_text
from handflow.simulate.clips import Order
from handflow.simulate.gestures import Gesture

# Labels become folder names, and both they and groups become spreadsheet cells.
_NAME = r"^\w([\w .-]{0,62}\w)?$"
_Coordinate = Annotated[float, pydantic.Field(ge=-1e12, le=1e12)]


class _Line(pydantic.BaseModel, coerce_numbers_to_str=True, str_strip_whitespace=True):
    label: str = pydantic.Field(pattern=_NAME)
    group: Annotated[str, pydantic.Field(pattern=_NAME + "|^$")] | None = None
    points: list[tuple[_Coordinate, _Coordinate]] = pydantic.Field(min_length=2)


def read_paths(path: Path) -> list[Order]:
    lines = enumerate(read_text(path).split("\n"), 1)
    orders = [_order(text, f"{path}, line {number}") for number, text in lines if text.strip()]
    if not orders:
        raise HandflowError(f"{path}: holds no strokes")
    return orders


def _order(text: str, place: str) -> Order:
    try:
        line = _Line.model_validate_json(text)
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        named_badly = first["type"] == "string_pattern_mismatch"
        cause = "use letters and digits, with only spaces, dots or dashes between them" if named_badly else first["msg"]
        raise HandflowError(": ".join([place, *map(str, first["loc"][:1]), cause])) from error
    points = np.array(line.points)
    if not np.ptp(points, axis=0).any():
        raise HandflowError(f"{place}: all its points are in one place")
    return Order(Gesture(line.label, (points,), size=(0.5, 0.95), recorded=True), line.group or "")
