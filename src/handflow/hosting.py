"""A web server beside the work of the main thread."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from starlette.types import ASGIApp

CLOSING_SECONDS = 1


@contextmanager
def hosting(app: ASGIApp, listener: socket.socket) -> Iterator[None]:
    """It closes the listener. Requests are not logged, since one may hold a token."""
    config = uvicorn.Config(
        app,
        log_config=None,
        log_level="critical",
        lifespan="off",
        ws="none",
        proxy_headers=False,
        timeout_graceful_shutdown=CLOSING_SECONDS,
    )
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Or a small message would wait for the one before.
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    with listener:
        thread.start()
        try:
            yield
        finally:
            server.should_exit = True
            thread.join()
