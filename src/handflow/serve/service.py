"""Running a config: each camera's news goes to its actions, the feed and Home Assistant."""

import logging
import queue
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

from handflow.actions.dispatcher import Dispatcher, Outcome
from handflow.errors import HandflowError, naming
from handflow.extras import need
from handflow.parallel import WAKE_SECONDS, join_all
from handflow.runtime.events import Adjustment, Event, Pointing, Sighting
from handflow.runtime.watch import News, OnFrame
from handflow.serve.access import Access
from handflow.serve.camera import Camera, State
from handflow.serve.config import Config, Values, read_config
from handflow.serve.devices import Devices
from handflow.serve.pauses import Pauses

if TYPE_CHECKING:
    from handflow.serve.feed import Feed

_log = logging.getLogger(__name__)


class Report(NamedTuple):
    camera: str
    about: Event | Adjustment
    outcome: Outcome


class _Setup:
    """One reading of the file. Making it checks all that can be checked without opening anything."""

    def __init__(self, config: Config, on_switch: Callable[[str, bool], None]) -> None:
        self.access, self.cameras = config.access, {camera.name: camera for camera in config.cameras}
        if config.access:
            need("serve")
        with naming(f"{config.path}: broker"):
            self.devices = Devices(config.mqtt, config.cameras, on_switch) if config.mqtt else None
        self.broker = self.devices.broker if self.devices else None
        self.dispatchers = {
            camera.name: Dispatcher(camera.plan, str(config.path), broker=self.broker) for camera in config.cameras
        }


class Service:
    """Making one checks its file, and its `with` block runs it. Other threads only queue work for `reports`."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.preview: Callable[[str], OnFrame] | None = None  # It is given a camera's name.
        self._work: queue.SimpleQueue[Callable[[], Report | None]] = queue.SimpleQueue()
        self._setup = self._read()
        self._cameras: dict[str, Camera] = {}
        self._values: defaultdict[str, Values] = defaultdict(dict)  # By camera.
        self._pauses = Pauses(path)
        self._pausing: list[threading.Thread] = []
        self._feed: Feed | None = None
        self._listening, self._running = ExitStack(), ExitStack()

    @property
    def camera_names(self) -> list[str]:
        return list(self._setup.cameras)

    def __enter__(self) -> Self:
        self._listen(self._setup.access)
        self._start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._listening:
            self._running.close()

    def request_reload(self) -> None:
        """From any thread, or a signal's handler."""
        self._work.put(self._reload)

    def reports(self) -> Iterator[Report]:
        """It never ends, and nothing acts unless it is being read."""
        while True:
            with suppress(queue.Empty):
                if report := self._work.get(timeout=WAKE_SECONDS)():
                    yield report
            if self._work.empty():
                self._show_states()

    def _read(self) -> _Setup:
        return _Setup(read_config(self._path), lambda *wish: self._work.put(partial(self._switch, *wish)))

    def _reload(self) -> None:
        try:
            setup = self._read()
            self._move_feed(setup.access)
        except (HandflowError, OSError) as error:
            _log.warning("%s", error)
            _log.warning("%s was not reloaded, so the earlier settings stay", self._path)
            return
        self._running.close()
        self._setup = setup
        self._start()
        _log.warning("%s was reloaded", self._path)

    def _start(self) -> None:
        setup = self._setup
        # Only the switch can end a pause.
        self._pauses.keep(self._pauses.names & set(setup.cameras) if setup.devices else set())
        self._show_states()
        if setup.broker:
            setup.broker.start()
            self._running.callback(setup.broker.close)
        for dispatcher in setup.dispatchers.values():
            self._running.enter_context(dispatcher)
        self._running.callback(self._close_cameras)
        if setup.devices:
            setup.devices.wait_for_switches()
        self._work.put(self._open_cameras)  # Behind the switches, so that a paused camera is not opened for a moment.

    def _open_cameras(self) -> None:
        for name in self._setup.cameras:
            if name not in self._cameras and name not in self._pauses.names:
                self._cameras[name] = self._open(name)

    def _open(self, name: str) -> Camera:
        return Camera(
            self._setup.cameras[name],
            self._values[name],
            lambda *news: self._work.put(partial(self._pass_on, *news)),
            lambda: bool((feed := self._feed) and feed.is_wanted("hands")),
            [self.preview(name)] if self.preview else [],
        )

    def _close_cameras(self) -> None:
        cameras, self._cameras = self._cameras.values(), {}
        for camera in cameras:
            camera.stop()
        join_all([*(camera.thread for camera in cameras), *self._pausing])

    def _switch(self, name: str, watching: bool) -> None:
        if not (self._setup.devices and name in self._setup.cameras):
            return
        self._pauses.keep(self._pauses.names - {name} if watching else self._pauses.names | {name})
        if watching and name not in self._cameras:
            self._cameras[name] = self._open(name)
        elif not watching and name in self._cameras:
            (camera := self._cameras.pop(name)).stop()  # Waiting for it now would hold up the other cameras.
            self._pausing = [each for each in (*self._pausing, camera.thread) if each.is_alive()]

    def _pass_on(self, name: str, news: News) -> Report | None:
        # Its camera may have been removed or paused while this waited, but a pointer must still be released.
        if (name not in self._setup.cameras or name in self._pauses.names) and not isinstance(news, Pointing):
            return None
        if self._feed:
            kind = "message" if isinstance(news, Event) else "hands" if isinstance(news, Sighting) else "controls"
            self._feed.publish(kind, {"camera": name, **asdict(news)})
        dispatchers = self._setup.dispatchers
        if isinstance(news, Event):
            return Report(name, news, dispatchers[name].handle(news, name))
        return Report(name, news, dispatchers[name].adjust(news, name)) if isinstance(news, Adjustment) else None

    def _move_feed(self, access: Access | None) -> None:
        """Clients stay connected, unless the rules for them have changed."""
        earlier = self._setup.access
        if access != earlier:
            try:
                self._listen(access)
            except HandflowError:
                self._listen(earlier)
                raise

    def _listen(self, access: Access | None) -> None:
        self._feed = None
        self._listening.close()  # First, since the new address may overlap the old.
        if access:
            from handflow.serve.feed import Feed

            feed = Feed(access, self._health)
            with naming(str(self._path)):
                self._listening.enter_context(feed.listening())
            self._feed = feed

    def _states(self) -> dict[str, State]:
        cameras = self._cameras.copy()
        states = {name: cameras[name].state if name in cameras else State.STARTING for name in self._setup.cameras}
        return states | dict.fromkeys(self._pauses.names, State.PAUSED)

    def _show_states(self) -> None:
        if devices := self._setup.devices:
            for name, state in self._states().items():
                devices.show(name, state)

    def _health(self) -> dict[str, object]:
        states, broker = self._states(), self._setup.broker
        connection = broker and ("connected" if broker.is_connected else "down")
        return {
            "status": "degraded" if State.DOWN in (*states.values(), connection) else "ok",
            "cameras": {name: {"state": state} for name, state in states.items()},
            "broker": connection,
        }
