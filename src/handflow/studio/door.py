"""The link that a browser is started with.

On Linux every user can read a command line, so it must not hold the token. Nor can it be a private file, which
a confined browser, such as Ubuntu's snap, cannot read.
"""

import os
import secrets
import socket
import sys
from pathlib import Path

_ESTABLISHED = "01"


class Door:
    """Lets one visitor in, who on Linux must be the studio's own user."""

    def __init__(self) -> None:
        self.path, self._used = f"/open/{secrets.token_urlsafe(24)}", False

    def admits(self, path: str, client: tuple[str, int], server: tuple[str, int]) -> bool:
        if self._used or not secrets.compare_digest(path.encode(), self.path.encode()):
            return False
        # Root can read the token anyway, and owns the relay through which Windows reaches WSL.
        self._used = sys.platform != "linux" or _owner(client, server) in (os.getuid(), 0)
        return self._used


def _owner(client: tuple[str, int], server: tuple[str, int]) -> int | None:
    """The user whose socket is the client's end of a connection on this machine."""
    ends = [
        f"{int.from_bytes(socket.inet_aton(host), sys.byteorder):08X}:{port:04X}" for host, port in (client, server)
    ]
    try:
        rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
    except OSError:
        return None
    return next((int(row[7]) for row in rows if row[1:4] == [*ends, _ESTABLISHED]), None)
