"""The service's file: settings at the top, and then one table a camera. Reading it checks it, and opens nothing."""

import dataclasses
import mimetypes
import os
import re
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import pydantic
from pydantic import Field

from handflow.actions.plan import (
    Binding,
    ControlBinding,
    MqttSettings,
    Plan,
    Settings,
    Text,
    Timing,
    binding_of,
    bindings_of,
    with_secrets,
)
from handflow.actions.tables import fields_of, folder_of, read_document, spelt, table_of
from handflow.errors import HandflowError, naming
from handflow.runtime.controls import Adjuster, Control, Dial, Pointer, Slider
from handflow.runtime.model import Model, load
from handflow.runtime.stream import Stream
from handflow.serve.access import Access, access_of
from handflow.terms import BUILT_IN_MODELS, NAME_PATTERN, NAME_RULE, SENSITIVITY, View
from handflow.urls import is_url
from handflow.video.sources import Source, source_of
from handflow.video.zones import Zone, zone_of

_DIRECTIONS = {"increase": 1, "decrease": -1}


class ServiceTable(MqttSettings, frozen=True):
    listen: Text | None = Field(None, description='an address and a port, such as "127.0.0.1:8765"')
    token: Text | None = None
    origins: list[str] = Field([], description='a list, such as ["http://localhost:3000"]')
    cameras: dict[str, Any] = Field(min_length=1, description="a table such as [cameras.lounge], with a source in it")


class CameraTable(Timing, frozen=True):
    source: Text | pydantic.NonNegativeInt = Field(description="a stream's URL, a camera's number or name, or a file")
    models: list[Text] = Field([], min_length=1, description='a list, such as ["commands", "poses"]')
    view: str = View.FACING
    sensitivity: float = Field(SENSITIVITY, ge=0, le=1, description="a number from 0 to 1")
    zone: Any = None
    actions: dict[str, Any] = Field({}, description="a table for each gesture")
    pointer: dict[str, Any] | None = Field(None, description="a table, which may be empty")
    sliders: dict[str, Any] = Field({}, description="a table for each slider")
    dials: dict[str, Any] = Field({}, description="a table for each dial")


_HOMES = dict.fromkeys(ServiceTable.model_fields, "above the first table") | dict.fromkeys(
    CameraTable.model_fields, "in a camera's own table"
)


Values = dict[Hashable, float]  # Of one camera's sliders and dials, by `scale_of`.


def scale_of(control: Adjuster) -> Hashable:
    """A value means the same for as long as this does."""
    return control.name, control.low, control.high, control.start, control.step


@dataclass(frozen=True)
class CameraConfig:
    name: str
    source: Source = dataclasses.field(repr=False)  # Any part of it may be a secret.
    model: Model
    view: View
    sensitivity: float
    zone: Zone
    controls: tuple[Control, ...]
    plan: Plan

    def new_stream(self, values: Values) -> Stream:
        """Its sliders and dials go on from the `values`."""
        controls = [
            dataclasses.replace(each, start=values.get(scale_of(each), each.start))
            if isinstance(each, Adjuster)
            else each
            for each in self.controls
        ]
        return self.model.stream(self.view, self.sensitivity, self.zone, controls)


@dataclass(frozen=True)
class Config:
    path: Path
    cameras: tuple[CameraConfig, ...]
    access: Access | None
    mqtt: MqttSettings | None


def read_config(path: Path) -> Config:
    service = table_of(ServiceTable, read_document(path), str(path), _HOMES)
    with naming(str(path)):
        access = access_of(service.listen, service.token, service.origins)
    load_once = cache(load)
    cameras = [_camera(name, table, path, service, load_once) for name, table in service.cameras.items()]
    if "broker" not in service.model_fields_set and not any(camera.plan.uses_mqtt for camera in cameras):
        return Config(path, tuple(cameras), access, None)
    return Config(path, tuple(map(_reporting_every_gesture, cameras)), access, service)


def _camera(name: str, given: object, path: Path, service: ServiceTable, load: Callable[..., Model]) -> CameraConfig:
    key, folder = f"cameras.{name}", folder_of(path)
    place = f"{path}, [{key}]"
    _check_name(name, place)
    table = table_of(CameraTable, given, place, _HOMES)
    controls, control_bindings = _controls(table, path, key)
    models = table.models or ["commands", *["poses"] * any(control.pose for control in controls)]
    with naming(f"{place}: source"):
        source = _source(table.source, folder)
    with naming(f"{place}: models"):
        model = load(*(each if each in BUILT_IN_MODELS else folder / os.path.expanduser(each) for each in models))  # noqa: PTH111
    wake = table.wake and spelt(table.wake, model.labels, "gesture", f"{place}: wake")
    settings = Settings(cooldown=table.cooldown, wake=wake, awake=table.awake, device=service.device)
    bindings = bindings_of(table.actions, model.labels, str(path), _HOMES, f"{key}.actions.")
    plan = Plan(settings, bindings, folder, name, f"{key}.actions.", control_bindings)
    with naming(place):
        view, zone = View(table.view), zone_of(table.zone)
        camera = CameraConfig(name, source, model, view, table.sensitivity, zone, controls, plan)
        camera.new_stream({})  # It checks the controls against the models.
    return camera


def _source(given: str | int, folder: Path) -> Source:
    source = source_of(with_secrets(given)) if isinstance(given, str) else given
    if isinstance(source, int) or is_url(source):
        return source
    if os.path.exists(file := folder / os.path.expanduser(source)):  # noqa: PTH110, PTH111 (Path raises for odd names)
        return file
    if (mimetypes.guess_type(source)[0] or "").startswith("video/"):
        raise HandflowError(f"{given}: no such file")
    return source  # Perhaps a camera that is not plugged in yet.


def _controls(table: CameraTable, path: Path, key: str) -> tuple[tuple[Control, ...], list[ControlBinding]]:
    controls: list[Control] = []
    bindings: list[ControlBinding] = []
    if table.pointer is not None:
        place = f"{path}, [{key}.pointer]"
        fields = fields_of(table.pointer, _settings_of(Pointer), place)
        with naming(place):
            controls.append(Pointer(**fields))
    for kind, group, tables in ((Slider, "sliders", table.sliders), (Dial, "dials", table.dials)):
        for name, given in tables.items():
            own_key, settings = f"{key}.{group}.{name}", _settings_of(kind)
            place = f"{path}, [{own_key}]"
            _check_name(name, place)
            actions = [each for each in Binding.model_fields if each != "cooldown"]
            fields = fields_of(given, [*settings, *actions, *_DIRECTIONS], place)
            with naming(place):
                control = kind(name, **{each: fields.pop(each) for each in settings if each in fields})
            controls.append(control)
            bindings += _control_bindings(control, fields, path, own_key)
    return tuple(controls), bindings


def _control_bindings(
    control: Slider | Dial, fields: Mapping[str, Any], path: Path, key: str
) -> Iterator[ControlBinding]:
    tables = [(f"{key}.{way}", fields[way], sign * control.step) for way, sign in _DIRECTIONS.items() if way in fields]
    if on_change := {name: value for name, value in fields.items() if name not in _DIRECTIONS}:
        tables.append((key, on_change, 0))
    for table, given, step in tables:
        if binding := binding_of(given, f"{path}, [{table}]"):
            if binding.cooldown is not None:
                raise HandflowError(f"{path}, [{table}]: cooldown: a control has a rate instead")
            yield ControlBinding(control.name, table, binding, step)


def _settings_of(kind: type[Control]) -> list[str]:
    return [field.name for field in dataclasses.fields(kind) if field.name != "name"]


def _check_name(name: str, place: str) -> None:
    """It becomes a level of MQTT topics."""
    if not re.fullmatch(NAME_PATTERN, name):
        raise HandflowError(f"{place}: in its name, {NAME_RULE}")


def _reporting_every_gesture(camera: CameraConfig) -> CameraConfig:
    bindings = dict.fromkeys(camera.model.labels, Binding(mqtt=True)) | dict(camera.plan.bindings)
    return dataclasses.replace(camera, plan=dataclasses.replace(camera.plan, bindings=bindings))
