"""Where the feed listens, and who may read it."""

import ipaddress
import re
import secrets
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from handflow.actions.plan import with_secrets
from handflow.errors import HandflowError, naming

_ORIGIN = re.compile(r"([a-z][a-z\d+.-]*://[^\s/?#@*]+)/?")


@dataclass(frozen=True)
class Access:
    host: str
    port: int
    token: str | None = field(repr=False)
    origins: tuple[str, ...]

    def refusal(self, host_header: str, origin: str | None, tokens: Sequence[str]) -> tuple[int, str] | None:
        """An HTTP status, and why."""
        if origin is not None and origin not in self.origins:
            return 403, "This page's origin is not listed in origins."
        if self.token:
            given = any(secrets.compare_digest(each.encode(), self.token.encode()) for each in tokens)
            return None if given else (401, "Give the token as Authorization: Bearer TOKEN, or as ?token=TOKEN.")
        # A website can point its own name at loopback, and its requests then name no origin.
        with suppress(ValueError):
            if _is_loopback(urlsplit(f"//{host_header}").hostname or ""):
                return None
        return 403, "Without a token, only localhost and loopback addresses are answered."


def access_of(listen: str | None, token: str | None, origins: Sequence[str]) -> Access | None:
    if listen is None:
        return None
    host, port = _address(listen)
    with naming("token"):
        token = with_secrets(token).strip() if token else None
    if token == "":
        raise HandflowError("token: is empty")
    if not (token or _is_loopback(host)):
        raise HandflowError(f"token: is needed, since other machines can reach {listen}")
    return Access(host, port, token, tuple(map(_origin, origins)))


def _address(listen: str) -> tuple[str, int]:
    with suppress(ValueError):
        parts = urlsplit(f"//{listen}")
        if parts.hostname and parts.hostname.encode("idna") and parts.port and parts.netloc == listen.split("@")[-1]:
            return parts.hostname, parts.port
    raise HandflowError('listen: give an address and a port, such as "127.0.0.1:8765"')


def _origin(text: str) -> str:
    """As a browser sends it."""
    if not (match := _ORIGIN.fullmatch(text.lower())):
        raise HandflowError(f'origins: give a scheme, a host and any port, such as "http://localhost:3000", not {text}')
    return re.sub(r"^(http://.*):80$|^(https://.*):443$", r"\1\2", match[1])


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"
