"""Starting the studio on loopback, and opening it."""

import secrets
import socket
import threading
import webbrowser
from collections.abc import Callable
from pathlib import Path

import uvicorn

from handflow.errors import HandflowError
from handflow.studio.api import create_app
from handflow.studio.door import Door
from handflow.studio.guard import LARGEST_MESSAGE_BYTES
from handflow.studio.project import Project

USUAL_PORT = 8642  # A browser remembers the camera's permission for each port.


def serve(folder: Path, port: int | None, browser: bool, announce: Callable[[str], None]) -> None:
    """Until Ctrl-C. `announce` is given the link, with its token."""
    project, token, door = Project(folder), secrets.token_urlsafe(24), Door()
    with _listener(port) as listener:
        port = listener.getsockname()[1]
        origin = f"http://127.0.0.1:{port}"
        announce(f"{origin}/#{token}")
        if browser:
            threading.Thread(target=webbrowser.open, args=(origin + door.path,), daemon=True).start()
        config = uvicorn.Config(
            create_app(project, token, port, door),
            log_level="warning",
            proxy_headers=False,  # Or a visitor could name any socket as their own at the door.
            ws_max_size=LARGEST_MESSAGE_BYTES,
            ws_per_message_deflate=False,
            timeout_graceful_shutdown=5,
        )
        uvicorn.Server(config).run([listener])


def _listener(port: int | None) -> socket.socket:
    try:
        listener = socket.create_server(("127.0.0.1", USUAL_PORT if port is None else port))
    except OSError as error:
        if port is not None:
            raise HandflowError(f"port {port}: {error.strerror}") from error
        listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Or a small result would wait for the one before.
    return listener
