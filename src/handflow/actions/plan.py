"""The actions file: TOML, with settings at the top and then one table a gesture."""

import os
import re
import tomllib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, TypeVar

import pydantic

from handflow.errors import HandflowError
from handflow.files import read_text
from handflow.terms import folded

Seconds = Annotated[float, pydantic.Field(ge=0, le=86_400)]
Text = Annotated[str, pydantic.Field(min_length=1)]
Table = TypeVar("Table", bound=pydantic.BaseModel)
KINDS = ("run", "key", "webhook", "mqtt")
# In double quotes, C:\temp\new has a tab and a line break in it.
_MANGLED_PATH = re.compile(r"^(-[\w-]+=)?([A-Za-z]:|\.\.?|~)[\b\t\n\f\r]|[\0\b\f]")
_EXAMPLES = {"run": 'a list of arguments, such as ["playerctl", "next"]', "mqtt": "true, or a topic"}


class Settings(pydantic.BaseModel, frozen=True, strict=True, extra="forbid"):
    cooldown: Seconds = 0.5
    wake: Text | None = None
    awake: Seconds = 5
    broker: Text = "mqtt://localhost"
    device: Annotated[str, pydantic.Field(pattern=r"^[a-zA-Z0-9_-]+$")] = "handflow"


class Binding(pydantic.BaseModel, frozen=True, strict=True, extra="forbid"):
    """What one gesture does. An empty or false action is switched off."""

    run: list[str] | None = None
    key: str | None = None
    webhook: str | None = None
    headers: dict[str, str] = {}
    proxy: Text | None = None
    mqtt: bool | str = False
    payload: str | None = None
    cooldown: Seconds | None = None


@dataclass(frozen=True)
class Plan:
    settings: Settings
    bindings: Mapping[str, Binding]
    folder: Path = Path()  # Where commands run.


def read_plan(path: Path, gestures: Sequence[str]) -> Plan:
    try:
        document = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise HandflowError(
            f"{path}: is not valid TOML: {error}. Text goes in straight quotes, as does a name with spaces or "
            "accents, and in single quotes if it has backslashes. Decimals take a point, and a title starts with #"
        ) from error
    plan = plan_of(document, gestures, str(path), path.parent if path.is_file() else Path())  # A pipe has no folder.
    if not plan.bindings:
        raise HandflowError(f"{path}: gives no gesture an action; add a table such as [{gestures[0]}] with one in it")
    return plan


def plan_of(document: Mapping[str, Any], gestures: Sequence[str], place: str, folder: Path = Path()) -> Plan:
    given = {name: each for name, each in document.items() if not isinstance(each, dict) and each != ""}
    settings = _table(Settings, given, place)
    if settings.wake:
        settings = settings.model_copy(update={"wake": _spelt(settings.wake, gestures, "gesture", f"{place}, wake")})
    bindings = {}
    for name, table in document.items():
        if isinstance(table, dict) and (binding := _binding(table, f"{place}, [{name}]")):
            if (gesture := _spelt(name, gestures, "gesture", place)) in bindings:
                raise HandflowError(f"{place}, [{name}]: {gesture} has two tables")
            bindings[gesture] = binding
    return Plan(settings, bindings, folder)


def _binding(table: Mapping[str, Any], place: str) -> Binding | None:
    """None if all its actions are switched off."""
    binding = _table(Binding, table, place)
    given = binding.model_fields_set
    if any(map(_MANGLED_PATH.search, binding.run or ())):
        raise HandflowError(f"{place}: run: put a path with backslashes in single quotes")
    if given.isdisjoint(KINDS):
        raise HandflowError(f"{place}: has no action; give it one of {', '.join(KINDS)}")
    if (binding.headers or binding.proxy) and "webhook" not in given:
        raise HandflowError(f"{place}: headers and a proxy go with a webhook")
    if binding.payload is not None and ("mqtt" not in given or binding.mqtt is True):
        raise HandflowError(f"{place}: a payload goes with an mqtt topic")
    return binding if any(getattr(binding, kind) for kind in KINDS) else None


def with_secrets(text: str) -> str:
    """`${NAME}` stands for an environment variable. What this returns must never be shown."""

    def value(match: re.Match[str]) -> str:
        if match[1] not in os.environ:
            raise HandflowError(f"the environment variable {match[1]} is not set")
        return os.environ[match[1]]

    return re.sub(r"\$\{(\w+)\}", value, text)


def _table(kind: type[Table], table: Mapping[str, Any], place: str) -> Table:
    fields = {}
    for name, value in table.items():
        if folded(name) in Settings.model_fields.keys() - kind.model_fields.keys():
            raise HandflowError(f"{place}: {name} is a setting, and goes above the first table")
        if (field := _spelt(name, kind.model_fields, "field", place)) in fields:
            raise HandflowError(f"{place}: {field} is given twice")
        fields[field] = value
    try:
        return kind.model_validate(fields)
    except pydantic.ValidationError as error:
        field, cause = str(error.errors()[0]["loc"][0]), error.errors()[0]["msg"]
        # Not chained, since pydantic's error holds the value, which may be a secret.
        raise HandflowError(
            f"{place}: {field}: " + (f"give {_EXAMPLES[field]}" if field in _EXAMPLES else cause)
        ) from None


def _spelt(name: str, valid: Collection[str], what: str, place: str) -> str:
    spellings = {folded(each): each for each in valid}
    if found := spellings.get(folded(name)):
        return found
    guess = "".join(f" Did you mean {each}?" for each in get_close_matches(name, valid, 1))
    raise HandflowError(f"{place}: unknown {what} {name}; choose from {', '.join(valid)}.{guess}")
