"""GET /events and GET /health."""

import asyncio
import json
import socket
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from starlette.applications import Starlette
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from handflow.errors import HandflowError
from handflow.hosting import hosting
from handflow.serve.access import Access

GESTURES, ON_REQUEST = "message", ("hands", "controls")  # The types of server-sent event.
MOST_WAITING = 2000  # For each client.
KEEP_ALIVE_SECONDS = 15
_HEADERS = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}  # nginx would otherwise hold events back.


@dataclass(eq=False)
class _Client:
    kinds: frozenset[str]
    loop: asyncio.AbstractEventLoop
    waiting: asyncio.Queue[str | None] = field(default_factory=asyncio.Queue)

    def send(self, text: str | None) -> None:
        """From any thread. None ends its stream."""
        with suppress(RuntimeError):  # Its server has just stopped.
            self.loop.call_soon_threadsafe(self.waiting.put_nowait, text)


class Feed:
    """Publishing never waits. A client that falls too far behind is cut off, so that it knows what it has missed."""

    def __init__(self, access: Access, health: Callable[[], Mapping[str, object]]) -> None:
        self.access, self._clients = access, set[_Client]()
        routes = [Route("/events", self._events), Route("/health", lambda _: JSONResponse(health(), headers=_HEADERS))]
        self._routes = Starlette(routes=routes)
        self._shared = CORSMiddleware(self._authorised, access.origins, allow_headers=["Authorization"])

    @contextmanager
    def listening(self) -> Iterator[None]:
        host, port = self.access.host, self.access.port
        try:
            listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
        except OSError as error:
            raise HandflowError(f"listen: {error.strerror}") from error
        with hosting(self._shared, listener):
            try:
                yield
            finally:
                for client in self._clients.copy():
                    client.send(None)

    def is_wanted(self, kind: str) -> bool:
        return any(kind in client.kinds for client in self._clients.copy())

    def publish(self, kind: str, record: Mapping[str, object]) -> None:
        text = f"event: {kind}\n" * (kind != GESTURES) + f"data: {json.dumps(record)}\n\n"
        for client in self._clients.copy():
            if client.waiting.qsize() >= MOST_WAITING:
                self._clients.discard(client)
                client.send(None)
            elif kind in client.kinds:
                client.send(text)

    async def _authorised(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        # A page's EventSource cannot set a header.
        tokens = [
            request.headers.get("authorization", "").removeprefix("Bearer "),
            *request.query_params.getlist("token"),
        ]
        refusal = self.access.refusal(request.headers.get("host", ""), request.headers.get("origin"), tokens)
        await (JSONResponse({"detail": refusal[1]}, refusal[0]) if refusal else self._routes)(scope, receive, send)

    async def _events(self, request: Request) -> Response:
        asked = [kind for kind in ON_REQUEST if request.query_params.get(kind, "0") not in ("0", "false")]
        client = _Client(frozenset([GESTURES, *asked]), asyncio.get_running_loop())
        return StreamingResponse(self._stream(client), media_type="text/event-stream", headers=_HEADERS)

    async def _stream(self, client: _Client) -> AsyncIterator[str]:
        self._clients.add(client)
        try:
            text: str | None = ": connected\n\n"
            while text:
                yield text
                try:
                    async with asyncio.timeout(KEEP_ALIVE_SECONDS):
                        text = await client.waiting.get()
                except TimeoutError:
                    text = ": still here\n\n"
        finally:
            self._clients.discard(client)
