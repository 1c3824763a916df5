"""One page's camera: frames come in over a WebSocket, and what the model sees goes back."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Annotated, Literal

import pydantic
from starlette.websockets import WebSocket

from handflow.errors import HandflowError
from handflow.runtime.model import Model
from handflow.runtime.stream import Stream
from handflow.studio.footage import EventFootage, Picture
from handflow.studio.project import Project
from handflow.studio.wording import for_page
from handflow.terms import NONE

MOST_TAKE_FRAMES = 2000


class _Use(pydantic.BaseModel):
    type: Literal["use"]
    model: str | None  # None while the page is only recording.
    zone: list[float] | None = None


class _Record(pydantic.BaseModel):
    type: Literal["record"]
    gesture: str
    seconds: float = pydantic.Field(gt=0, le=60)


class _Cancel(pydantic.BaseModel):
    type: Literal["cancel"]


class _Mistake(pydantic.BaseModel):
    type: Literal["mistake"]
    event: int


_Message = Picture | _Use | _Record | _Cancel | _Mistake
_MESSAGES = pydantic.TypeAdapter[_Message](Annotated[_Message, pydantic.Field(discriminator="type")])


@dataclass
class _Recording:
    gesture: str
    seconds: float
    pictures: list[Picture] = field(default_factory=list)

    @property
    def complete(self) -> bool:
        lasted = self.pictures[-1].seconds - self.pictures[0].seconds if self.pictures else 0
        return lasted >= self.seconds or len(self.pictures) >= MOST_TAKE_FRAMES


class Session:
    """Every frame can be recorded, but the model is given only the newest, so it never falls behind."""

    def __init__(self, socket: WebSocket, project: Project, load: Callable[[str], Model]) -> None:
        self._socket, self._project, self._load = socket, project, load
        self._stream: Stream | None = None
        self._newest: Picture | None = None
        self._fresh = asyncio.Event()
        self._recording: _Recording | None = None
        self._footage = EventFootage()

    async def run(self) -> None:
        recognising = asyncio.create_task(self._recognise())
        try:
            async for text in self._socket.iter_text():
                await self._reporting(partial(self._handle, text))
        finally:
            recognising.cancel()

    async def _handle(self, text: str) -> None:
        match message := _MESSAGES.validate_json(text):
            case Picture() if not self._newest or message.seconds > self._newest.seconds:
                self._newest = message
                self._fresh.set()
                self._footage.add_picture(message)
                if recording := self._recording:
                    recording.pictures.append(message)
                    if recording.complete:
                        self._recording = None
                        await self._save("saved", recording.gesture, recording.pictures)
            case _Use():
                self._stream = await asyncio.to_thread(self._new_stream, message)
            case _Record():
                self._recording = _Recording(message.gesture, message.seconds)
            case _Cancel():
                self._recording = None
            case _Mistake():
                await self._save("kept", NONE, self._footage.take(message.event))

    def _new_stream(self, use: _Use) -> Stream | None:
        if not use.model:
            return None
        stream = self._load(use.model).stream(zone=use.zone)
        stream.look_for_hands()
        return stream

    async def _save(self, reply: str, gesture: str, pictures: Iterable[Picture]) -> None:
        take = await asyncio.to_thread(self._project.add_video, gesture, (each.frame() for each in pictures))
        await self._socket.send_json({"type": reply, **asdict(take)})

    async def _recognise(self) -> None:
        while True:
            await self._fresh.wait()
            self._fresh.clear()
            if self._stream and self._newest:
                await self._reporting(partial(self._answer, self._stream, self._newest))

    async def _answer(self, stream: Stream, picture: Picture) -> None:
        fired = await asyncio.to_thread(stream.take, picture.frame())
        events = [{"id": self._footage.add_event(event), **asdict(event)} for event in fired]
        hands = list(map(asdict, stream.hands))
        result = {"type": "result", "seconds": picture.seconds, "scores": stream.scores, "hands": hands}
        await self._socket.send_json(result | {"events": events})

    async def _reporting(self, work: Callable[[], Awaitable[None]]) -> None:
        try:
            await work()
        except pydantic.ValidationError:
            await self._socket.send_json({"type": "error", "text": "The page sent a message that is not understood."})
        except (HandflowError, OSError) as error:
            await self._socket.send_json({"type": "error", "text": for_page(error, self._project.folder)})
