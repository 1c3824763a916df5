"""Running a config: each camera's news goes to its actions, the feed and Home Assistant."""

import logging
import queue
import threading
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
from handflow.runtime.events import Adjustment, Event, Sighting
from handflow.runtime.watch import News, OnFrame
from handflow.serve.access import Access
from handflow.serve.camera import Camera, State
from handflow.serve.config import Config, read_config
from handflow.serve.devices import Devices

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
        self._paused: set[str] = set()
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
        self._paused &= setup.cameras.keys() if setup.devices else set()  # Only the switch can end a pause.
        self._start()
        _log.warning("%s was reloaded", self._path)

    def _start(self) -> None:
        setup = self._setup
        self._cameras = {name: self._open(name) for name in setup.cameras if name not in self._paused}
        self._show_states()
        if setup.broker:
            setup.broker.start()
            self._running.callback(setup.broker.close)
        for dispatcher in setup.dispatchers.values():
            self._running.enter_context(dispatcher)
        self._running.callback(self._close_cameras)

    def _open(self, name: str) -> Camera:
        return Camera(
            self._setup.cameras[name],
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
        if watching and name in self._paused:
            self._paused.remove(name)
            self._cameras[name] = self._open(name)
        elif not watching and name in self._cameras:
            self._paused.add(name)
            (camera := self._cameras.pop(name)).stop()  # Waiting for it now would hold up the other cameras.
            self._pausing = [each for each in (*self._pausing, camera.thread) if each.is_alive()]

    def _pass_on(self, name: str, news: News) -> Report | None:
        if name not in self._cameras:  # It was paused or removed while this waited.
            return None
        if self._feed:
            kind = "message" if isinstance(news, Event) else "hands" if isinstance(news, Sighting) else "controls"
            self._feed.publish(kind, {"camera": name, **asdict(news)})
        dispatcher = self._setup.dispatchers[name]
        if isinstance(news, Event):
            return Report(name, news, dispatcher.handle(news, name))
        return Report(name, news, dispatcher.adjust(news, name)) if isinstance(news, Adjustment) else None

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
        return states | dict.fromkeys(self._paused.copy(), State.PAUSED)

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
