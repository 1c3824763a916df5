"""Strokes that a user gives, as JSON Lines or SVG."""

import io
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, NamedTuple
from xml.etree.ElementTree import ParseError

import numpy as np
import pydantic

from handflow.arrays import Floats
from handflow.errors import HandflowError
from handflow.files import read_lines, read_text
from handflow.terms import NAME_PATTERN, NAME_RULE, folded, plain

MOST_DRAWING_MB = 5
MOST_CLONES = 20  # A clone may be of clones, and so double the drawing.
_Coordinate = Annotated[float, pydantic.Field(ge=-1e12, le=1e12)]
_INKSCAPE_LABEL = "{http://www.inkscape.org/namespaces/inkscape}label"
# The names that drawing programs make up.
_MADE_UP = re.compile(
    r"(?i:path|poly(line|gon)|line|rect(angle)?|circle|ellipse|g|group|layer|svg|vector|frame|page)[\W_]*\d[\W_\d]*"
    r"|Path|Vector|Group|Shape"
)


class Sketch(NamedTuple):
    label: str
    group: str
    points: Floats  # As the performer sees them: x right, y down.


class _Line(pydantic.BaseModel, coerce_numbers_to_str=True):
    label: str = pydantic.Field(pattern=NAME_PATTERN)
    group: Annotated[str, pydantic.Field(pattern=NAME_PATTERN + "|^$")] | None = None
    points: list[tuple[_Coordinate, _Coordinate]] = pydantic.Field(min_length=2)

    @pydantic.model_validator(mode="before")
    @classmethod
    def _as_typed(cls, fields: Any) -> Any:
        if not isinstance(fields, dict):
            return fields
        return {folded(key): plain(each) if isinstance(each, str) else each for key, each in fields.items()}


def read_paths(path: Path, label: str | None = None) -> list[Sketch]:
    """With `label`, an SVG file's own names are not used."""
    if path.suffix.lower() == ".svg":
        shapes = ({"label": "sketch" if label else name, "points": points} for name, points in _svg(path))
        sketches = [_sketch(fields, f"{path}, {fields['label']}") for fields in shapes]
    else:
        lines = enumerate(read_lines(path), 1)
        sketches = [_sketch(line, f"{path}, line {number}") for number, line in lines if line.strip()]
    if not sketches:
        raise HandflowError(f"{path}: holds no strokes")
    return [each._replace(label=label or each.label) for each in sketches]


def _sketch(fields: str | Mapping[str, object], place: str) -> Sketch:
    try:
        line = _Line.model_validate_json(fields) if isinstance(fields, str) else _Line.model_validate(fields)
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        cause = NAME_RULE if first["type"] == "string_pattern_mismatch" else first["msg"]
        if not first["loc"]:
            cause += '; give one stroke a line, such as {"label": "tick", "points": [[0, 1], [1, 2], [3, 0]]}'
        raise HandflowError(": ".join([place, *map(str, first["loc"][:1]), cause])) from error
    points = np.array(line.points)
    if not np.ptp(points, axis=0).any():
        raise HandflowError(f"{place}: all its points are in one place")
    return Sketch(line.label, line.group or "", points)


def _svg(path: Path) -> list[tuple[str, list[tuple[float, float]]]]:
    """A shape is named by its own id or label, or its group's. A drawing of one shape is named by its file."""
    import svgelements

    def shapes(element: Any, name: str) -> Iterator[tuple[str, Any]]:
        own = element.values.get("attributes", {})
        given = "" if isinstance(element, svgelements.SVG) else own.get(_INKSCAPE_LABEL) or own.get("id", "")
        name = given if given and not _MADE_UP.fullmatch(given) else name
        if isinstance(element, svgelements.Shape):
            yield name, element
        elif isinstance(element, list):
            for child in element:
                yield from shapes(child, name)

    text = read_text(path, MOST_DRAWING_MB)
    if len(re.findall(r"[<:]use\b", text)) > MOST_CLONES:
        raise HandflowError(f"{path}: has more than the limit of {MOST_CLONES} clones; unlink them")
    try:
        found = list(shapes(svgelements.SVG.parse(io.StringIO(text), on_error="raise"), ""))
    except (ParseError, ValueError, TypeError, IndexError, AttributeError, RecursionError) as error:
        raise HandflowError(f"{path}: is not a readable SVG drawing: {error}") from error
    # An unnamed rectangle beside other shapes is the page.
    found = [(name, shape) for name, shape in found if name or not isinstance(shape, svgelements.Rect)] or found
    if len(found) > 1 and not all(name for name, _ in found):
        raise HandflowError(f"{path}: has several shapes, so give each the name of its gesture as its id")
    return [(name or path.stem, _points(svgelements.Path(shape).reify())) for name, shape in found]


def _points(outline: Any) -> list[tuple[float, float]]:
    """A hand cannot lift its pen, so it goes straight from one part of a shape to the next."""
    shares = np.linspace(0, 1, 12)
    return [(x, y) for segment in outline if type(segment).__name__ != "Move" for x, y in segment.npoint(shares)]
