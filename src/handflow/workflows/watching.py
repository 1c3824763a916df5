"""Watching with a drawing, and watching or classifying several sources."""

import queue
import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from handflow.errors import HandflowError
from handflow.evaluation.drawing import Overlay
from handflow.files import check_replaceable
from handflow.parallel import WAKE_SECONDS, in_processes, join_all, threads
from handflow.runtime.events import Event
from handflow.runtime.model import Model, Prediction
from handflow.runtime.stream import Stream
from handflow.runtime.watch import News, OnFrame, news_in
from handflow.terms import FOLDER_FPS, SENSITIVITY, View
from handflow.video.cameras import is_camera
from handflow.video.frame import Frame
from handflow.video.live import in_real_time
from handflow.video.sources import Source, is_on_disk, read_frames
from handflow.video.writing import video_writer

type Outcomes[Result] = Generator[tuple[int, Result | HandflowError]]  # Each with the index of its source.

# A rough forecast of the work, to tell whether worker processes will pay for their start.
SECONDS_A_FILE, SECONDS_A_BYTE, SECONDS_WORTH_SHARING = 0.03, 2e-7, 1.5


@dataclass(frozen=True)
class Watcher:
    """One source failing does not stop the others."""

    model: Model
    view: View = View.FACING
    folder_fps: float = FOLDER_FPS
    reconnect: bool = True
    sensitivity: float = SENSITIVITY
    sightings: bool = False
    preview: Callable[[Source], OnFrame] | None = None  # Files then play in real time.

    def classify_all(self, clips: Sequence[Source]) -> Outcomes[Prediction]:
        """In the order given."""
        return _in_order(self._classify, clips)

    def watch_all(self, sources: Sequence[Source]) -> Outcomes[News]:
        """Files are reported in the order given. With a camera, a URL or a preview, all go at once."""
        if (all(map(is_on_disk, sources)) and not self.preview) or (len(sources) == 1 and is_camera(sources[0])):
            return _in_order(self._watch, sources)
        stop = threading.Event()
        return _interleaved([_outcomes(partial(self._watch, stop=stop), job) for job in enumerate(sources)], stop)

    def draw(self, source: Source, out: Path) -> Iterator[News]:
        check_replaceable(out, source)
        stream = self.model.stream(self.view, self.sensitivity)
        overlay = Overlay(stream)
        with video_writer(out, signed=True) as write:

            def record(frame: Frame, _: Stream, events: list[Event]) -> None:
                write(overlay.draw(frame, events), frame.seconds)

            yield from self._news(
                source, read_frames(source, self.folder_fps, reconnect=self.reconnect), stream, record
            )

    def _classify(self, clip: Source) -> list[Prediction]:
        return [self.model.classify(clip, self.view, self.folder_fps)]

    def _watch(self, source: Source, stop: threading.Event | None = None) -> Iterator[News]:
        frames = self.model.frames_of(source, self.folder_fps, reconnect=self.reconnect, stop=stop)
        return self._news(source, frames, self.model.stream(self.view, self.sensitivity))

    def _news(self, source: Source, frames: Iterator[Frame], stream: Stream, *on_frame: OnFrame) -> Iterator[News]:
        if self.preview:
            frames, on_frame = in_real_time(frames) if is_on_disk(source) else frames, (*on_frame, self.preview(source))
        return news_in(frames, stream, lambda: self.sightings, on_frame)


def _outcomes[Result](work: Callable[[Source], Iterable[Result]], job: tuple[int, Source]) -> Outcomes[Result]:
    index, source = job
    try:
        for result in work(source):
            yield index, result
    except HandflowError as error:
        yield index, error


def _in_order[Result](work: Callable[[Source], Iterable[Result]], sources: Sequence[Source]) -> Outcomes[Result]:
    """The first source is always done here, so its results come while the workers start."""
    first, *rest = enumerate(sources)
    later: Iterable[Iterable[tuple[int, Result | HandflowError]]]
    if threads() > 1 and sum(map(_forecast_seconds, sources[1:])) > SECONDS_WORTH_SHARING:
        later = in_processes(lambda job: list(_outcomes(work, job)), rest, most=len(sources))
    else:
        later = (_outcomes(work, job) for job in rest)
    yield from _outcomes(work, first)
    for outcomes in later:
        yield from outcomes


def _forecast_seconds(source: Source) -> float:
    with suppress(OSError):
        return SECONDS_A_FILE + SECONDS_A_BYTE * Path(str(source)).stat().st_size
    return 0


def _interleaved(each: list[Outcomes[News]], stop: threading.Event) -> Outcomes[News]:
    arrivals: queue.SimpleQueue[tuple[int, News | HandflowError] | Exception | None] = queue.SimpleQueue()

    def forward(outcomes: Outcomes[News]) -> None:
        try:
            for outcome in outcomes:
                arrivals.put(outcome)
            arrivals.put(None)
        except Exception as error:
            arrivals.put(error)

    def next_arrival() -> tuple[int, News | HandflowError] | Exception | None:
        while True:
            with suppress(queue.Empty):
                return arrivals.get(timeout=WAKE_SECONDS)

    watchers = [threading.Thread(target=forward, args=(outcomes,), daemon=True) for outcomes in each]
    for watcher in watchers:
        watcher.start()
    try:
        for _ in each:
            while arrival := next_arrival():
                if isinstance(arrival, Exception):
                    raise arrival
                yield arrival
    finally:
        stop.set()
        join_all(watchers)
