"""Watching with a drawing, and watching several sources."""

import queue
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from handflow.errors import HandflowError
from handflow.evaluation.drawing import Overlay
from handflow.files import refuse_to_overwrite
from handflow.runtime.model import Model
from handflow.runtime.spotting import Event
from handflow.terms import FOLDER_FPS, View
from handflow.video.frame import Frame
from handflow.video.sources import Source, is_on_disk, read_frames
from handflow.video.writing import video_writer

Outcome = tuple[int, Event | HandflowError]  # With the index of its source.


def watch_and_draw(
    model: Model, source: Source, view: View, out: Path, folder_fps: float = FOLDER_FPS, reconnect: bool = True
) -> Iterator[Event]:
    refuse_to_overwrite(source, out)
    stream = model.stream(view)
    overlay = Overlay(stream)
    with video_writer(out) as write:
        for frame in read_frames(source, folder_fps, reconnect=reconnect):
            events = stream.take(frame)
            write(overlay.draw(frame, events), frame.seconds)
            yield from events
        if events := stream.finish():
            held = Frame(frame.seconds + 0.04, lambda: frame.image)
            write(overlay.draw(held, events), held.seconds)
            yield from events


def watch_all(sources: Sequence[Source], watch: Callable[[Source], Iterator[Event]]) -> Iterator[Outcome]:
    """One source failing does not stop the others. Files go in turn; with a camera or URL, all go at once."""

    def outcomes(index: int) -> Iterator[Outcome]:
        try:
            for event in watch(sources[index]):
                yield index, event
        except HandflowError as error:
            yield index, error

    each = [outcomes(index) for index in range(len(sources))]
    if len(sources) > 1 and not all(map(is_on_disk, sources)):
        yield from _interleaved(each)
    else:
        for one in each:
            yield from one


def _interleaved(each: list[Iterator[Outcome]]) -> Iterator[Outcome]:
    arrivals: queue.SimpleQueue[Outcome | Exception | None] = queue.SimpleQueue()

    def forward(outcomes: Iterator[Outcome]) -> None:
        try:
            for outcome in outcomes:
                arrivals.put(outcome)
            arrivals.put(None)
        except Exception as error:
            arrivals.put(error)

    for outcomes in each:
        threading.Thread(target=forward, args=(outcomes,), daemon=True).start()
    for _ in each:
        while arrival := arrivals.get():
            if isinstance(arrival, Exception):
                raise arrival
            yield arrival
