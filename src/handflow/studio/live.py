"""One page's camera: frames come in over a WebSocket, and what the model sees goes back."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Annotated, Literal

import pydantic
from starlette.websockets import WebSocket

from handflow.errors import HandflowError
from handflow.runtime.model import Model
from handflow.runtime.stream import Stream
from handflow.studio.project import Project
from handflow.terms import NONE
from handflow.video.folders import decode_picture
from handflow.video.frame import Frame

RECENT_FRAMES = 300
EVENTS_KEPT = 30
BEFORE_SECONDS, AFTER_SECONDS = 1.5, 0.7  # Of an event, that a `none` take made from it shows.
MOST_TAKE_FRAMES = 2000


class _Picture(pydantic.BaseModel):
    type: Literal["frame"]
    seconds: pydantic.FiniteFloat  # When it was captured, on the page's clock.
    jpeg: pydantic.Base64Bytes


class _Use(pydantic.BaseModel):
    type: Literal["use"]
    model: str | None  # None while the page is only recording.


class _Record(pydantic.BaseModel):
    type: Literal["record"]
    gesture: str
    seconds: float = pydantic.Field(gt=0, le=60)


class _Cancel(pydantic.BaseModel):
    type: Literal["cancel"]


class _Mistake(pydantic.BaseModel):
    type: Literal["mistake"]
    event: int


_Message = _Picture | _Use | _Record | _Cancel | _Mistake
_MESSAGES = pydantic.TypeAdapter[_Message](Annotated[_Message, pydantic.Field(discriminator="type")])


@dataclass
class _Capture:
    """Frames that are being kept, until a moment that the next frame may have to fix."""

    seconds: float
    pictures: list[_Picture] = field(default_factory=list)

    @property
    def complete(self) -> bool:
        lasted = self.pictures[-1].seconds - self.pictures[0].seconds if self.pictures else 0
        return lasted >= self.seconds or len(self.pictures) >= MOST_TAKE_FRAMES

    def frames(self) -> Iterator[Frame]:
        return (Frame(each.seconds, partial(decode_picture, each.jpeg, "A frame")) for each in list(self.pictures))


class Session:
    """Every frame can be recorded, but the model is given only the newest, so it never falls behind."""

    def __init__(self, socket: WebSocket, project: Project, load: Callable[[str], Model]) -> None:
        self._socket, self._project, self._load = socket, project, load
        self._stream: Stream | None = None
        self._recent: deque[_Picture] = deque(maxlen=RECENT_FRAMES)
        self._fresh = asyncio.Event()
        self._recording: tuple[str, _Capture] | None = None
        self._events: dict[int, _Capture] = {}
        self._count = 0

    async def run(self) -> None:
        recognising = asyncio.create_task(self._recognise())
        try:
            async for text in self._socket.iter_text():
                await self._reporting(partial(self._handle, text))
        finally:
            recognising.cancel()

    async def _handle(self, text: str) -> None:
        match message := _MESSAGES.validate_json(text):
            case _Picture() if not self._recent or message.seconds > self._recent[-1].seconds:
                self._recent.append(message)
                self._fresh.set()
                for capture in (*self._events.values(), *(self._recording[1:] if self._recording else ())):
                    if not capture.complete:
                        capture.pictures.append(message)
                if self._recording and self._recording[1].complete:
                    (gesture, capture), self._recording = self._recording, None
                    await self._save(gesture, capture)
            case _Use():
                self._stream = (await asyncio.to_thread(self._load, message.model)).stream() if message.model else None
            case _Record():
                self._recording = message.gesture, _Capture(message.seconds)
            case _Cancel():
                self._recording = None
            case _Mistake():
                if message.event not in self._events:
                    raise HandflowError("That event's frames are no longer kept.")
                await self._save(NONE, self._events.pop(message.event))

    async def _save(self, gesture: str, capture: _Capture) -> None:
        take = await asyncio.to_thread(self._project.add_video, gesture, capture.frames())
        await self._socket.send_json({"type": "saved", **asdict(take)})

    async def _recognise(self) -> None:
        while True:
            await self._fresh.wait()
            self._fresh.clear()
            if self._stream:
                await self._reporting(partial(self._answer, self._stream, self._recent[-1]))

    async def _answer(self, stream: Stream, picture: _Picture) -> None:
        frame = Frame(picture.seconds, partial(decode_picture, picture.jpeg, "A frame"))
        events = []
        for event in await asyncio.to_thread(stream.take, frame):
            self._count += 1
            kept = [each for each in self._recent if each.seconds >= event.start - BEFORE_SECONDS]
            self._events[self._count] = _Capture(event.at - kept[0].seconds + AFTER_SECONDS, kept)
            self._events.pop(self._count - EVENTS_KEPT, None)
            events.append({"id": self._count, **asdict(event)})
        result = {"type": "result", "seconds": picture.seconds, "scores": stream.scores, "hand": stream.hand}
        await self._socket.send_json(result | {"events": events})

    async def _reporting(self, work: Callable[[], Awaitable[None]]) -> None:
        try:
            await work()
        except (HandflowError, OSError, pydantic.ValidationError) as error:
            text = (
                "The page sent a message that is not understood."
                if isinstance(error, pydantic.ValidationError)
                else error
            )
            await self._socket.send_json({"type": "error", "text": str(text)})
