"""The actions file: TOML, with settings at the top and then one table a gesture."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import pydantic

from handflow.actions.tables import folder_of, read_document, spelt, table_of
from handflow.errors import HandflowError

Seconds = Annotated[float, pydantic.Field(ge=0, le=86_400)]
Text = Annotated[str, pydantic.Field(min_length=1)]
KINDS = ("run", "key", "webhook", "mqtt")
# In double quotes, C:\temp\new has a tab and a line break in it.
_MANGLED_PATH = re.compile(r"^(-[\w-]+=)?([A-Za-z]:|\.\.?|~)[\b\t\n\f\r]|[\0\b\f]")


class Timing(pydantic.BaseModel, frozen=True, strict=True, extra="forbid"):
    cooldown: Seconds = 0.5
    wake: Text | None = None
    awake: Seconds = 5


class MqttSettings(pydantic.BaseModel, frozen=True, strict=True, extra="forbid"):
    broker: Text = "mqtt://localhost"
    device: Annotated[str, pydantic.Field(pattern=r"^[a-zA-Z0-9_-]+$")] = "handflow"


class Settings(MqttSettings, Timing, frozen=True):
    pass


class Binding(pydantic.BaseModel, frozen=True, strict=True, extra="forbid"):
    """What one gesture does. An empty or false action is switched off."""

    run: list[str] | None = pydantic.Field(
        default=None, description='a list of arguments, such as ["playerctl", "next"]'
    )
    key: str | None = None
    webhook: str | None = None
    headers: dict[str, str] = {}
    proxy: Text | None = None
    mqtt: bool | str = pydantic.Field(default=False, description="true, or a topic")
    payload: str | None = None
    cooldown: Seconds | None = None


@dataclass(frozen=True)
class ControlBinding:
    """With a `step`, it acts once for each such step of the value, up or down by its sign. Otherwise on any change."""

    name: str
    table: str
    binding: Binding
    step: float = 0


@dataclass(frozen=True)
class Plan:
    settings: Settings
    bindings: Mapping[str, Binding]
    folder: Path = Path()  # Where commands run.
    camera: str | None = None  # A service has a plan for each.
    table_prefix: str = ""
    controls: Sequence[ControlBinding] = ()

    @property
    def uses_mqtt(self) -> bool:
        return any(binding.mqtt for binding in (*self.bindings.values(), *(each.binding for each in self.controls)))


def read_plan(path: Path, gestures: Sequence[str]) -> Plan:
    plan = plan_of(read_document(path), gestures, str(path), folder_of(path))
    if not plan.bindings:
        raise HandflowError(f"{path}: gives no gesture an action; add a table such as [{gestures[0]}] with one in it")
    return plan


def plan_of(document: Mapping[str, Any], gestures: Sequence[str], place: str, folder: Path = Path()) -> Plan:
    given = {name: each for name, each in document.items() if not isinstance(each, dict) and each != ""}
    settings = table_of(Settings, given, place)
    if settings.wake:
        settings = settings.model_copy(update={"wake": spelt(settings.wake, gestures, "gesture", f"{place}, wake")})
    tables = {name: each for name, each in document.items() if isinstance(each, dict)}
    homes = dict.fromkeys(Settings.model_fields, "above the first table")
    return Plan(settings, bindings_of(tables, gestures, place, homes), folder)


def bindings_of(
    tables: Mapping[str, Any], gestures: Sequence[str], place: str, homes: Mapping[str, str], prefix: str = ""
) -> dict[str, Binding]:
    bindings = {}
    for name, table in tables.items():
        here = f"{place}, [{prefix}{name}]"
        if binding := binding_of(table, here, homes):
            if (gesture := spelt(name, gestures, "gesture", here if prefix else place)) in bindings:
                raise HandflowError(f"{here}: {gesture} has two tables")
            bindings[gesture] = binding
    return bindings


def binding_of(table: object, place: str, homes: Mapping[str, str] | None = None) -> Binding | None:
    """None if all its actions are switched off."""
    binding = table_of(Binding, table, place, homes)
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
