"""Keeps other websites, and other users of the machine, out of the studio."""

import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

PROTOCOL = "handflow"
UPLOADS = "/api/uploads"  # These go to disk as they come, and have a limit of their own.
LARGEST_MESSAGE_BYTES = 2**20
_RESPONSE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob:; frame-ancestors 'none'; base-uri 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


class Guard:
    """Only the page's own files and the door are served without the token.

    The token is never a cookie, because a browser sends those to every port of the machine, whoever listens there.
    """

    def __init__(self, app: ASGIApp, token: str, port: int, command: str = "handflow studio") -> None:
        self._app, self._token, self._command = app, token, command
        self._hosts = {f"{name}:{port}" for name in ("127.0.0.1", "localhost")}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_RESPONSE_HEADERS)
            await send(message)

        app = self._app
        if scope["type"] != "lifespan" and (refusal := self._refusal(scope)):
            app = JSONResponse({"detail": refusal}, 403) if scope["type"] == "http" else WebSocketClose(1008)
        elif scope["type"] == "http" and scope["path"] != UPLOADS and _may_be_large(Headers(scope=scope)):
            app = JSONResponse({"detail": "A request must give its length, which has a limit of 1 MiB."}, 413)
        await app(scope, receive, send_guarded)

    def _refusal(self, scope: Scope) -> str | None:
        headers = Headers(scope=scope)
        host = headers.get("host")
        if host not in self._hosts or headers.get("origin", f"http://{host}") != f"http://{host}":
            return "The studio answers only its own page."
        if scope["type"] == "http" and (scope["path"] == "/" or scope["path"].startswith(("/page/", "/open/"))):
            return None
        # A browser cannot add a header to a WebSocket, but it can offer protocols.
        offered = [headers.get("authorization", "").removeprefix("Bearer "), *scope.get("subprotocols", ())]
        if any(secrets.compare_digest(each.encode(), self._token.encode()) for each in offered):
            return None
        return f"Open the link that {self._command} printed. It changes at each start."


def _may_be_large(headers: Headers) -> bool:
    return "transfer-encoding" in headers or int(headers.get("content-length", 0)) > LARGEST_MESSAGE_BYTES
