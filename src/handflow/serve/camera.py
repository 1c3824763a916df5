"""Keeping one camera watched, on a thread of its own, whatever happens to it."""

import logging
import math
import threading
import time
from collections.abc import Callable, Sequence
from enum import StrEnum

from handflow.errors import HandflowError
from handflow.runtime.controls import Adjuster
from handflow.runtime.events import Adjustment, Pointing
from handflow.runtime.steering import released
from handflow.runtime.watch import News, OnFrame, news_in
from handflow.serve.config import CameraConfig, Values, scale_of
from handflow.terms import FOLDER_FPS
from handflow.video.frame import Frame
from handflow.video.live import in_real_time, retry_pause_seconds
from handflow.video.sources import is_on_disk

SILENT_SECONDS = 5  # A camera that has sent nothing for this long is down.
_log = logging.getLogger(__name__)


class State(StrEnum):
    STARTING = "starting"
    WATCHING = "watching"
    DOWN = "down"
    PAUSED = "paused"
    ENDED = "ended"


class Camera:
    """It starts at once, and keeps its `values` up to date. No news comes once `stop` has returned."""

    def __init__(
        self,
        config: CameraConfig,
        values: Values,
        on_news: Callable[[str, News], None],
        wants_hands: Callable[[], bool],
        on_frame: Sequence[OnFrame],
    ) -> None:
        self._config, self._on_news, self._wants_hands, self._on_frame = config, on_news, wants_hands, on_frame
        self._state, self._stop, self._seen_at = State.STARTING, threading.Event(), -math.inf
        self._values = values
        self._scales = {each.name: scale_of(each) for each in config.controls if isinstance(each, Adjuster)}
        self._pointing: Pointing | None = None
        self._telling = threading.RLock()
        self.thread = threading.Thread(target=self._run, name=f"camera {config.name}", daemon=True)
        self.thread.start()

    @property
    def state(self) -> State:
        if self._state is State.WATCHING and time.monotonic() - self._seen_at > SILENT_SECONDS:
            return State.DOWN
        return self._state

    def stop(self) -> None:
        with self._telling:
            self._let_go()
            self._stop.set()

    def _run(self) -> None:
        """Once a live source has worked, the reader opens it again by itself, and only a recording ends."""
        name, started = self._config.name, time.monotonic()
        while not self._stop.is_set():
            try:
                self._watch()
                break
            except Exception as error:  # Whatever a library raises, the camera must come back.
                self._let_go()
                is_ours = isinstance(error, HandflowError)
                fault = str(error) if is_ours else f"{name}: failed with {type(error).__name__}"
                if self._state is State.WATCHING and (is_ours or is_on_disk(self._config.source)):
                    _log.warning("%s", fault)  # Playing a damaged recording again would repeat its actions.
                    break
                if self._state is not State.DOWN and not self._stop.is_set():
                    _log.warning("%s; trying again", fault)
                self._state = State.DOWN
            self._stop.wait(retry_pause_seconds(time.monotonic() - max(started, self._seen_at)))
        self._state = State.ENDED

    def _watch(self) -> None:
        config = self._config
        frames = config.model.frames_of(config.source, FOLDER_FPS, stop=self._stop, name=config.name)
        if is_on_disk(config.source):
            frames = in_real_time(frames, self._stop)
        stream = config.new_stream(self._values)
        for news in news_in(map(self._noting, frames), stream, self._wants_hands, self._on_frame):
            self._tell(news)

    def _tell(self, news: News) -> None:
        with self._telling:
            if self._stop.is_set():
                return
            if isinstance(news, Pointing):
                self._pointing = news
            elif isinstance(news, Adjustment):
                self._values[self._scales[news.control]] = news.value
            self._on_news(self._config.name, news)

    def _let_go(self) -> None:
        """So that no page is left in the middle of a drag."""
        with self._telling:
            if self._pointing and self._pointing.hand is not None:
                self._tell(released(self._pointing))

    def _noting(self, frame: Frame) -> Frame:
        if self._state is State.DOWN:
            _log.warning("%s: is up", self._config.name)
        self._seen_at, self._state = time.monotonic(), State.WATCHING
        return frame
