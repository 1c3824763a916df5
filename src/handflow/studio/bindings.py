"""The project's actions file, as the page's fields."""

import re
import shlex
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pydantic
import tomlkit
from tomlkit.items import Item, Table

from handflow.actions.dispatcher import Dispatcher
from handflow.actions.keyboards.names import keys_in
from handflow.actions.mqtt_connection import address_of
from handflow.actions.plan import KINDS, plan_of
from handflow.actions.webhook import http_url
from handflow.errors import HandflowError
from handflow.runtime.events import Event
from handflow.studio.command_line import SHELL_OPERATOR, arguments_of
from handflow.studio.toml_file import editing, read_toml
from handflow.terms import folded

_SHELVED_TOPIC = re.compile(r"""# was ("(?:\\.|[^"\\])*"|'[^']*')(?: (#.*))?$""")


class BindingForm(pydantic.BaseModel):
    """As typed. A field that is left out stays as it is in the file, and an empty one has no action."""

    gesture: str
    key: str | None = None
    run: str | None = None
    webhook: str | None = None
    mqtt: bool | None = None


class SettingsForm(pydantic.BaseModel):
    wake: str | None = None
    broker: str | None = None


def read_forms(path: Path) -> dict[str, Any]:
    document = read_toml(path)
    forms, settings = _actions(document), _settings(document)
    for form in forms.values():
        run = form.get("run", [])
        form["run"] = shlex.join(map(str, run)) if isinstance(run, list) else str(run)
    return {"bindings": forms, "settings": {name: settings.get(name, "") for name in SettingsForm.model_fields}}


def gestures_in(path: Path) -> list[str]:
    """Those that a model must know for the file to be used with it."""
    document = read_toml(path)
    acting = [name for name, actions in _actions(document).items() if any(actions.values())]
    return list(dict.fromkeys(filter(None, [*acting, str(_settings(document).get("wake", ""))])))


def check_fit(path: Path, gestures: Sequence[str]) -> None:
    """As `watch` would, but for what depends on the machine that it runs on."""
    if unknown := [name for name in gestures_in(path) if folded(name) not in map(folded, gestures)]:
        raise HandflowError(
            f"This model does not know {', '.join(unknown)}, so handflow watch would refuse the actions file. "
            'Choose another model, or take each out of its row and out of "Act only after".'
        )
    plan_of(read_toml(path), gestures, path.name)


def save_binding(path: Path, form: BindingForm) -> None:
    values: dict[str, object] = {}
    if form.key is not None:
        values["key"] = _checked(form.key, keys_in)
    if form.run is not None:
        values["run"] = arguments_of(form.run)
    if form.webhook is not None:
        values["webhook"] = _checked_url(form.webhook, http_url)
    if form.mqtt is not None:
        values["mqtt"] = form.mqtt
    with editing(path) as document:
        name = _spelt(document, form.gesture)
        table = document.get(name, tomlkit.table())
        if not isinstance(table, dict):
            raise HandflowError(f"{path.name} already has a setting called {form.gesture}.")
        for kind, value in values.items():
            _set_action(table, _spelt(table, kind), value)
        if not table:
            document.pop(name, None)
        elif name not in document:
            document[name] = table


def save_settings(path: Path, form: SettingsForm) -> None:
    with editing(path) as document:
        for setting, typed in form.model_dump(exclude_none=True).items():
            name = _spelt(document, setting)
            value = _checked_url(typed, address_of) if setting == "broker" else typed.strip()
            if isinstance(document.get(name), dict):
                if value:
                    raise HandflowError(f"{path.name} already has a gesture called {setting}.")
            elif not value and not (name in document and _item(document, name).trivia.comment):
                document.pop(name, None)
            elif document.get(name) != value:
                document[name] = value


def try_binding(path: Path, gesture: str) -> list[str]:
    """Acts as if the gesture had been made, and says what is known to have happened."""
    document = read_toml(path)
    name = _spelt(document, gesture)
    if not any(_actions(document).get(name, {}).values()):
        raise HandflowError("This gesture has no action yet.")
    settings = {setting: each for setting, each in _settings(document).items() if setting != "wake"}
    plan = plan_of(settings | {name: document[name]}, [name], path.name, path.parent)
    with Dispatcher(plan, path.name, trial=True) as dispatcher:
        started = dispatcher.handle(Event(name, 1, 0, 0, 0), "studio").started
    if dispatcher.failures:
        raise HandflowError(*dispatcher.failures)
    return [_outcome(action, plan.bindings[name].run or []) for action in started]


def _outcome(action: str, command: list[str]) -> str:
    kind, _, target = action.partition(" ")
    if kind == "run" and (mark := next(filter(SHELL_OPERATOR.fullmatch, command), None)):
        return f"Ran {target}, but with {mark} as plain text: no shell runs the command."
    # A server may accept a message and do nothing, as Home Assistant does with an unknown webhook.
    return f"{'Sent' if kind in ('webhook', 'mqtt') else 'Done'}: {action}"


def _checked(typed: str, check: Callable[[str], object]) -> str:
    if typed := typed.strip():
        check(typed)
    return typed


def _checked_url(typed: str, check: Callable[[str], object]) -> str:
    """Its variables may be set only where `watch` runs."""
    return _checked(typed, lambda url: url.startswith("${") or check(re.sub(r"\$\{\w+\}", "1", url)))


def _set_action(table: Any, name: str, value: object) -> None:
    old = table.get(name)
    if old == value or not (old or value) or (value is True and old):
        return
    if value is True and name in table and _restore_topic(table, name):
        return
    if value is False and isinstance(old, str):
        _shelve_topic(table, name)
    elif not value and _holds_only_actions(table):
        del table[name]
    else:
        table[name] = value  # An empty one is switched off, so the table's other lines can stay.


def _holds_only_actions(table: Any) -> bool:
    uncommented = isinstance(table, Table) and "#" not in table.trivia.comment + table.as_string()
    return uncommented and all(folded(name) in KINDS for name in table)


def _shelve_topic(table: Any, name: str) -> None:
    """The page has only a tick for MQTT, so a topic waits in a comment to be ticked again."""
    if not isinstance(table, Table):
        raise HandflowError("That would lose the topic. Switch it off in an editor.")
    topic, off = _item(table, name), tomlkit.item(False)
    off.trivia.comment_ws = topic.trivia.comment_ws or " "
    off.trivia.comment = f"# was {topic.as_string()} {topic.trivia.comment}".strip()
    table[name] = off


def _restore_topic(table: Any, name: str) -> bool:
    shelved = isinstance(table, Table) and _SHELVED_TOPIC.match(_item(table, name).trivia.comment)
    if shelved:
        table[name] = tomlkit.value(shelved[1])
        trivia = _item(table, name).trivia
        trivia.comment_ws, trivia.comment = (trivia.comment_ws, shelved[2]) if shelved[2] else ("", "")
    return bool(shelved)


def _item(table: Any, name: str) -> Item:
    """A value with its comment, which indexing leaves off a boolean."""
    item: Item = table.item(name)
    return item


def _actions(document: dict[str, Any]) -> dict[str, dict[str, Any]]:
    return {
        name: {folded(kind): each for kind, each in table.items() if folded(kind) in KINDS}
        for name, table in document.items()
        if isinstance(table, dict)
    }


def _settings(document: dict[str, Any]) -> dict[str, Any]:
    return {folded(name): each for name, each in document.items() if not isinstance(each, dict)}


def _spelt(table: Any, name: str) -> str:
    """As the file spells it."""
    return next((str(each) for each in table if folded(each) == folded(name)), name)
