"""Reading TOML that people write, and naming the key that is wrong."""

import tomllib
from collections.abc import Collection, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import pydantic

from handflow.errors import HandflowError
from handflow.files import read_text
from handflow.terms import folded


def read_document(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise HandflowError(
            f"{path}: is not valid TOML: {error}. Text goes in straight quotes, as does a name with spaces or "
            "accents, and in single quotes if it has backslashes. Decimals take a point, and a title starts with #"
        ) from error


def folder_of(path: Path) -> Path:
    """Where its relative paths start. A pipe has no folder."""
    return path.parent if path.is_file() else Path()


def table_of[Table: pydantic.BaseModel](
    kind: type[Table], table: object, place: str, homes: Mapping[str, str] | None = None
) -> Table:
    """`homes` say where the settings of other tables go. A field's description says what to give for it."""
    try:
        return kind.model_validate(fields_of(table, kind.model_fields, place, homes))
    except pydantic.ValidationError as error:
        field, cause = str(error.errors()[0]["loc"][0]), error.errors()[0]["msg"]
        wanted = kind.model_fields[field].description
        # Not chained, since pydantic's error holds the value, which may be a secret.
        raise HandflowError(f"{place}: {field}: " + (f"give {wanted}" if wanted else cause)) from None


def fields_of(
    table: object, valid: Collection[str], place: str, homes: Mapping[str, str] | None = None
) -> dict[str, Any]:
    """With their names spelt as in `valid`."""
    if not isinstance(table, dict):
        raise HandflowError(f"{place}: must be a table")
    fields = {}
    for name, value in table.items():
        if homes and folded(name) in homes.keys() - set(valid):
            raise HandflowError(f"{place}: {name} is a setting, and goes {homes[folded(name)]}")
        if (field := spelt(name, valid, "field", place)) in fields:
            raise HandflowError(f"{place}: {field} is given twice")
        fields[field] = value
    return fields


def spelt(name: str, valid: Collection[str], what: str, place: str) -> str:
    spellings = {folded(each): each for each in valid}
    if found := spellings.get(folded(name)):
        return found
    guess = "".join(f" Did you mean {each}?" for each in get_close_matches(name, valid, 1))
    raise HandflowError(f"{place}: unknown {what} {name}; choose from {', '.join(valid)}.{guess}")
