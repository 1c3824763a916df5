"""Telling a recording that is served without a length from a live stream."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain

from handflow.errors import HandflowError, HungUpError
from handflow.video.frame import Frame
from handflow.video.live import RecordingOverError

LIVE_PACES = 0.8, 1.25  # Seconds of video for each second spent waiting for it.


class PlayOnce:
    """A recording comes at the network's pace, and starts with the same picture whenever it is asked for.

    It takes both to tell, since a camera may send what it has kept all at once, or show a test card.
    """

    def __init__(self, frames: Iterator[Frame], reopen: Callable[[], Iterator[Frame]], asked: float) -> None:
        self._reopen = reopen
        self._already_open: Iterator[Frame] | None = None
        self.frames = self._checked(frames, asked)

    def reopen(self) -> Iterator[Frame]:
        asked, frames, self._already_open = time.monotonic(), self._already_open, None
        return self._checked(frames or self._reopen(), asked)

    def _checked(self, frames: Iterator[Frame], asked: float) -> Iterator[Frame]:
        first, fault, seconds, waited = None, None, 0.0, 0.0
        try:
            for frame in frames:
                waited += time.monotonic() - asked
                first, seconds = first or frame.rough.tobytes(), frame.seconds
                yield frame
                asked = time.monotonic()
        except HandflowError as error:
            fault = error
        slowest, fastest = LIVE_PACES
        if first and not slowest * waited < seconds < fastest * waited and self._starts_again_with(first):
            raise RecordingOverError(None if isinstance(fault, HungUpError) else fault)
        if fault:
            try:
                raise fault
            finally:
                del fault  # Its traceback leads back here, and that cycle would keep the decoder's memory.

    def _starts_again_with(self, picture: bytes) -> bool:
        with suppress(HandflowError, StopIteration):
            first = next(frames := self._reopen())
            if first.rough.tobytes() == picture:
                return True
            self._already_open = chain([first], frames)
        return False
