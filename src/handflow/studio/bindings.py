"""The project's actions file, edited a table at a time, so that comments and other tables stay as they were."""

import shlex
import threading
from pathlib import Path
from typing import Any

import pydantic
import tomlkit
from tomlkit.exceptions import TOMLKitError

from handflow.actions.dispatcher import Dispatcher
from handflow.actions.plan import KINDS, plan_of
from handflow.errors import HandflowError
from handflow.files import read_text, replacing
from handflow.runtime.spotting import Event

_DEPENDANTS = {"headers": "webhook", "payload": "mqtt"}
_editing = threading.Lock()


class BindingForm(pydantic.BaseModel):
    """As typed. An empty field has no action."""

    gesture: str
    key: str = ""
    run: str = ""
    webhook: str = ""
    mqtt: bool = False


class SettingsForm(pydantic.BaseModel):
    wake: str = ""
    broker: str = ""


def read_forms(path: Path) -> dict[str, Any]:
    document = _read(path).unwrap()
    tables = {name: table for name, table in document.items() if isinstance(table, dict)}
    forms = {
        name: {kind: table[kind] for kind in KINDS if kind in table}
        | {"run": shlex.join(map(str, table.get("run", ())))}
        for name, table in tables.items()
    }
    return {"bindings": forms, "settings": {name: document.get(name, "") for name in SettingsForm.model_fields}}


def save_binding(path: Path, form: BindingForm) -> None:
    try:
        run = shlex.split(form.run)
    except ValueError as error:
        raise HandflowError(f"The command cannot be read: {error}") from error
    with _editing:
        document = _read(path)
        table = document.get(form.gesture, tomlkit.table())
        if not isinstance(table, dict):
            raise HandflowError(f"{path.name} already has a setting called {form.gesture}.")
        topic = form.mqtt and (table.get("mqtt") or True)  # One that was written by hand stays.
        _update(table, {"key": form.key.strip(), "run": run, "webhook": form.webhook.strip(), "mqtt": topic})
        _update(table, {field: None for field, kind in _DEPENDANTS.items() if kind not in table})
        _update(document, {form.gesture: table if any(kind in table for kind in KINDS) else None})
        _write(path, document)


def save_settings(path: Path, form: SettingsForm) -> None:
    with _editing:
        document = _read(path)
        _update(document, {name: value.strip() for name, value in form.model_dump().items()})
        _write(path, document)


def try_binding(path: Path, gesture: str) -> list[str]:
    """Acts as if the gesture had been made, and says what was done."""
    document = _read(path).unwrap()
    if gesture not in document:
        raise HandflowError(f"{gesture} has no action yet.")
    settings = {name: each for name, each in document.items() if not isinstance(each, dict) and name != "wake"}
    with Dispatcher(plan_of(settings | {gesture: document[gesture]}, [gesture], path.name), path.name) as dispatcher:
        done = dispatcher.handle(Event(gesture, 1, 0, 0, 0))
    if dispatcher.failures:
        raise HandflowError(*dispatcher.failures)
    return done


def _update(table: Any, fields: dict[str, Any]) -> None:
    for name, value in fields.items():
        if not value:
            table.pop(name, None)
        elif name not in table or table[name] != value:
            table[name] = value


def _read(path: Path) -> tomlkit.TOMLDocument:
    try:
        return tomlkit.parse(read_text(path) if path.exists() else "")
    except TOMLKitError as error:
        raise HandflowError(f"{path}: is not valid TOML: {error}") from error


def _write(path: Path, document: tomlkit.TOMLDocument) -> None:
    with replacing(path, durable=True) as draft:
        draft.write_text(tomlkit.dumps(document), "utf-8")
