"""The camera's recent frames, from which a false event becomes a `none` take."""

from collections import deque
from functools import partial
from typing import Literal

import pydantic

from handflow.errors import HandflowError
from handflow.runtime.events import Event
from handflow.video.folders import decode_picture
from handflow.video.frame import Frame

RECENT_FRAMES = 300
EVENTS_KEPT = 30
BEFORE_SECONDS, AFTER_SECONDS = 0.5, 0.7  # Of an event, that a take made from it shows.


class Picture(pydantic.BaseModel):
    type: Literal["frame"]
    seconds: pydantic.FiniteFloat  # When it was captured, on the page's clock.
    jpeg: pydantic.Base64Bytes

    def frame(self) -> Frame:
        return Frame(self.seconds, partial(decode_picture, self.jpeg, "A frame"))


class EventFootage:
    """The frames round each recent event, without those of its neighbours, which may be real gestures."""

    def __init__(self) -> None:
        self._recent: deque[Picture] = deque(maxlen=RECENT_FRAMES)
        self._kept: dict[int, list[Picture]] = {}
        self._count = 0
        self._last: Event | None = None

    def add_picture(self, picture: Picture) -> None:
        self._recent.append(picture)
        if self._last and self._count in self._kept and picture.seconds <= self._last.at + AFTER_SECONDS:
            self._kept[self._count].append(picture)

    def add_event(self, event: Event) -> int:
        """Gives its number."""
        start, end = event.start - BEFORE_SECONDS, event.at + AFTER_SECONDS
        if self._last:
            start = max(start, self._last.at)
            earlier = self._kept.get(self._count, [])
            earlier[:] = [each for each in earlier if each.seconds <= max(event.start, self._last.end)]
        self._count, self._last = self._count + 1, event
        self._kept[self._count] = [each for each in self._recent if start <= each.seconds <= end]
        self._kept.pop(self._count - EVENTS_KEPT, None)
        return self._count

    def take(self, number: int) -> list[Picture]:
        if number not in self._kept:
            raise HandflowError("That event's frames are no longer kept.")
        return self._kept.pop(number)
