"""The preview page: what `watch` or `serve` sees in each camera, and what it does about it."""

import math
import secrets
import socket
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

import cv2
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Mount, Route

from handflow.actions.dispatcher import Outcome
from handflow.evaluation.drawing import Overlay
from handflow.hosting import hosting
from handflow.runtime.events import Adjustment, Event
from handflow.runtime.stream import Stream
from handflow.runtime.watch import OnFrame
from handflow.studio.guard import Guard
from handflow.studio.page_files import PAGE, page_files
from handflow.video.frame import Frame
from handflow.video.zones import WHOLE

PICTURE_SECONDS = 0.06  # The least time between pictures.
STALE_SECONDS = 3  # For a picture, and for a page's last request.
ENTRIES_KEPT = 50


class _View:
    """One camera's latest picture. Nothing is drawn while no page is looking."""

    def __init__(self) -> None:
        self.zone, self.jpeg = WHOLE, b""
        self.asked_at = self.drawn_at = -math.inf
        self._overlay: tuple[Stream, Overlay] | None = None

    def __call__(self, frame: Frame, stream: Stream, events: list[Event]) -> None:
        now, self.zone = time.monotonic(), stream.zone
        if now - self.asked_at > STALE_SECONDS or (now - self.drawn_at < PICTURE_SECONDS and not events):
            return
        if not self._overlay or self._overlay[0] is not stream:
            self._overlay = stream, Overlay(stream)
        picture = cv2.cvtColor(self._overlay[1].draw(frame, events), cv2.COLOR_RGB2BGR)
        self.jpeg, self.drawn_at = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes(), now


class Monitor:
    def __init__(self) -> None:
        self._views: dict[str, _View] = {}
        self._log: deque[dict[str, str]] = deque(maxlen=ENTRIES_KEPT)

    def on_frame(self, camera: str) -> OnFrame:
        return self._views.setdefault(camera, _View())

    def note(self, camera: str, about: Event | Adjustment, outcome: Outcome | None) -> None:
        what = f"{about.label} {about.score:.2f}" if isinstance(about, Event) else f"{about.control} {about.value:g}"
        result = "; ".join(outcome.started) or f"nothing: {outcome.hindrance}" if outcome else ""
        self._log.appendleft({"time": time.strftime("%X"), "camera": camera, "what": what, "result": result})

    @contextmanager
    def hosted(self) -> Iterator[str]:
        """On loopback. Gives the link, with its token."""
        routes = [
            Route("/", lambda _: FileResponse(PAGE / "monitor.html")),
            Route("/api/state", self._state),
            Route("/api/picture", self._picture),
            Mount("/page", page_files()),
        ]
        listener, token = socket.create_server(("127.0.0.1", 0)), secrets.token_urlsafe(24)
        port = listener.getsockname()[1]
        with hosting(Guard(Starlette(routes=routes), token, port, "--preview"), listener):
            yield f"http://127.0.0.1:{port}/#{token}"

    async def _state(self, request: Request) -> Response:
        cameras = [{"name": name, "zone": view.zone} for name, view in self._views.copy().items()]
        return JSONResponse({"cameras": cameras, "log": list(self._log.copy())})

    async def _picture(self, request: Request) -> Response:
        if not (view := self._views.get(request.query_params.get("camera", ""))):
            return Response(status_code=404)
        view.asked_at = time.monotonic()
        if view.asked_at - view.drawn_at > STALE_SECONDS:
            return Response(status_code=204)
        return Response(view.jpeg, media_type="image/jpeg")
