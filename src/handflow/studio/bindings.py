"""The project's actions file, edited a table at a time, so that comments and other tables stay as they were."""

import os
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
from handflow.terms import folded

_DEPENDANTS = {"headers": "webhook", "payload": "mqtt"}
_ESCAPE = "" if os.name == "nt" else "\\"  # On Windows, backslashes part a path.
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
    forms, settings = {}, _settings(document)
    for name, table in document.items():
        if isinstance(table, dict):
            form = forms[name] = {folded(kind): each for kind, each in table.items() if folded(kind) in KINDS}
            run = form.get("run", [])
            form["run"] = shlex.join(map(str, run)) if isinstance(run, list) else str(run)
    return {"bindings": forms, "settings": {name: settings.get(name, "") for name in SettingsForm.model_fields}}


def save_binding(path: Path, form: BindingForm) -> None:
    words = shlex.shlex(form.run, posix=True)
    words.whitespace_split, words.commenters, words.escape = True, "", _ESCAPE
    try:
        run = list(words)
    except ValueError as error:
        raise HandflowError(f"The command cannot be read: {error}") from error
    with _editing:
        document = _read(path)
        table = document.get(_key(document, form.gesture), tomlkit.table())
        if not isinstance(table, dict):
            raise HandflowError(f"{path.name} already has a setting called {form.gesture}.")
        topic = form.mqtt and (table.get(_key(table, "mqtt")) or True)  # One that was written by hand stays.
        _update(table, {"key": form.key.strip(), "run": run, "webhook": form.webhook.strip(), "mqtt": topic})
        _update(table, {field: None for field, kind in _DEPENDANTS.items() if _key(table, kind) not in table})
        _update(document, {form.gesture: table if any(folded(name) in KINDS for name in table) else None})
        _write(path, document)


def save_settings(path: Path, form: SettingsForm) -> None:
    with _editing:
        document = _read(path)
        for name, value in form.model_dump().items():
            if not isinstance(document.get(_key(document, name)), dict):
                _update(document, {name: value.strip()})
            elif value:
                raise HandflowError(f"{path.name} already has a gesture called {name}.")
        _write(path, document)


def try_binding(path: Path, gesture: str) -> list[str]:
    """Acts as if the gesture had been made, and says what was done."""
    document = _read(path).unwrap()
    if gesture not in document:
        raise HandflowError(f"{gesture} has no action yet.")
    settings = {name: each for name, each in _settings(document).items() if name != "wake"}
    with Dispatcher(plan_of(settings | {gesture: document[gesture]}, [gesture], path.name), path.name) as dispatcher:
        done = dispatcher.handle(Event(gesture, 1, 0, 0, 0))
    if dispatcher.failures:
        raise HandflowError(*dispatcher.failures)
    return done


def _settings(document: dict[str, Any]) -> dict[str, Any]:
    return {folded(name): each for name, each in document.items() if not isinstance(each, dict)}


def _key(table: Any, name: str) -> str:
    """As the file spells it."""
    return next((str(each) for each in table if folded(each) == folded(name)), name)


def _update(table: Any, fields: dict[str, Any]) -> None:
    for field, value in fields.items():
        name = _key(table, field)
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
