"""Running a stream over a source's frames, and stopping it."""

import threading
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Self

from handflow.runtime.events import Event, Pointing, Reading, Sighting
from handflow.runtime.steering import released
from handflow.runtime.stream import Stream
from handflow.video.frame import Frame

News = Event | Reading | Sighting
OnFrame = Callable[[Frame, Stream, list[Event]], None]  # Called once the stream has taken the frame.

HELD_SECONDS = 0.04
LETTING_GO_SECONDS = 1.0  # A pointer is released once its camera has sent nothing for this long.


def news_in(
    frames: Iterable[Frame], stream: Stream, wants_hands: Callable[[], bool] = bool, on_frame: Sequence[OnFrame] = ()
) -> Generator[News]:
    """An event that fires only because the video is over is shown on the last frame, held a little longer."""
    shown, pointing = None, None
    for frame in frames:
        if sighting := wants_hands():
            stream.look_for_hands()
        seconds, is_followed_within, events = frame.seconds, frame.is_followed_within, stream.take(frame)
        for show in on_frame:
            show(shown := frame, stream, events)
        del frame  # So that the decoder can use its buffer for the next one.
        if sighting and stream.hands_updated:
            yield Sighting(seconds, stream.hands)
        yield from (*stream.readings, *events)
        pointing = next((each for each in stream.readings if isinstance(each, Pointing)), pointing)
        if pointing and pointing.hand is not None and not is_followed_within(LETTING_GO_SECONDS):
            yield (pointing := released(pointing))
    if (events := stream.finish()) and shown:
        for show in on_frame:
            show(Frame(shown.seconds + HELD_SECONDS, lambda: shown.image), stream, events)
    yield from (*stream.readings, *events)


class Watch[Item]:
    """What `Model.watch` gives, for `for` or `async for`. Leaving its `with` block releases the camera."""

    def __init__(self, items: Generator[Item], stop: threading.Event) -> None:
        """The `items` end soon after `stop` is set."""
        self._items, self._stop, self._reading = items, stop, threading.Lock()
        # Cameras wait for as long as nobody gestures, so a few of them would fill asyncio's own pool.
        self._async_reader = ThreadPoolExecutor(1)

    def stop(self) -> None:
        """Ends the loop. It does not wait, and any thread may call it."""
        self._stop.set()

    def close(self) -> None:
        """`stop`, and wait until the source is released."""
        self.stop()
        with self._reading:
            self._items.close()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Item:
        with self._reading:
            if not self._stop.is_set():
                item = next(self._items)
                if not self._stop.is_set():
                    return item
            self._items.close()
        raise StopIteration

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Item:
        import asyncio  # Here, since it would slow every command's start.

        try:
            item = await asyncio.wrap_future(self._async_reader.submit(lambda: next(self, None)))
        except asyncio.CancelledError:
            self.stop()
            raise
        if item is None:
            raise StopAsyncIteration
        return item

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        import asyncio

        self.stop()
        await asyncio.wrap_future(self._async_reader.submit(self.close))
