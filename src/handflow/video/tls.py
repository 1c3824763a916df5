"""Deciding whether to trust a server. Left to itself, FFmpeg may send a camera's password to whoever answers."""

import hashlib
import re
import select
import socket
import socketserver
import ssl
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

import certifi

from handflow.errors import HandflowError
from handflow.parallel import WAKE_SECONDS

# The same protocol without TLS, and the port that FFmpeg assumes.
_SCHEMES = {"https": ("http", 443), "rtsps": ("rtsp", 322), "rtmps": ("rtmp", 443), "tls": ("tcp", 443)}
_PIN = "#sha256="
_CHUNK_BYTES = 2**16  # More than a TLS record, so that nothing is left unread where `select` cannot see it.

Options = dict[str, str]


@contextmanager
def verified(url: str, name: str, timeout_seconds: float) -> Iterator[tuple[str, Options]]:
    """The URL and options to give FFmpeg, good until the block ends.

    FFmpeg cannot pin a certificate, and forgets its TLS options for the segments of a playlist. In those two cases
    Python makes the connections, and FFmpeg reads them through a port on loopback.
    """
    url, marked, pin = url.partition(_PIN)
    pin, server = pin.replace(":", "").lower(), _Server.at(url, timeout_seconds)
    if marked and not (server and re.fullmatch("[0-9a-f]{64}", pin)):
        raise HandflowError(f"{name}: {_PIN} takes 64 hexadecimal digits, after a URL of {', '.join(_SCHEMES)}")
    if not server or not (pin or ".m3u8" in url):
        yield url, _roots()
        return
    try:
        server.connect(pin).close()
    except OSError as error:
        raise HandflowError(f"{name}: cannot be opened: {error.strerror or error}") from None
    with _Relay(server, pin) as relay:
        threading.Thread(target=relay.serve_forever, args=(WAKE_SECONDS,), daemon=True).start()
        parts = urlsplit(url)
        user = "".join(parts.netloc.rpartition("@")[:2])
        try:
            plain = parts._replace(scheme=_SCHEMES[parts.scheme][0], netloc=user + relay.address).geturl()
            yield plain, _roots() | {"rtsp_transport": "tcp", "http_proxy": "none"}
        finally:
            relay.shutdown()


def distrust(url: str, timeout_seconds: float) -> str | None:
    """Why the server's certificate is refused, if it is. FFmpeg says only "Input/output error"."""
    try:
        if server := _Server.at(url, timeout_seconds):
            server.connect().close()
    except OSError as error:
        return str(error) if isinstance(error, _UntrustedError) else None
    return None


def _roots() -> Options:
    """On macOS and Windows FFmpeg asks the system. On Linux its wheels look only where Red Hat keeps them."""
    file = ssl.get_default_verify_paths().cafile or (certifi.where() if sys.platform == "linux" else None)
    return {"tls_verify": "1"} | ({"ca_file": file} if file else {})


class _UntrustedError(OSError):
    pass


@dataclass(frozen=True)
class _Server:
    host: str
    port: int
    address: str  # As the URL has it.
    timeout_seconds: float

    @classmethod
    def at(cls, url: str, timeout_seconds: float) -> _Server | None:
        with suppress(ValueError, KeyError):
            parts = urlsplit(url)
            host, usual_port = (parts.hostname or "").encode("idna").decode(), _SCHEMES[parts.scheme][1]
            return (
                cls(host, parts.port or usual_port, parts.netloc.rpartition("@")[2], timeout_seconds) if host else None
            )
        return None

    def connect(self, pin: str = "") -> ssl.SSLSocket:
        """The certificate must have the fingerprint `pin` or, without one, be signed by a root."""
        if pin:
            connection, fingerprint = self._unverified()
            if fingerprint == pin:
                return connection
            connection.close()
            raise _UntrustedError(f"its certificate is not the pinned one, but has the fingerprint {fingerprint}")
        context = ssl.create_default_context()
        context.load_verify_locations(certifi.where())
        try:
            return self._shake_hands(context)
        except ssl.SSLCertVerificationError as error:
            connection, fingerprint = self._unverified()
            connection.close()
            raise _UntrustedError(
                f"its certificate is not trusted ({error.verify_message.rstrip('.')}); "
                f"if it is your own camera's, add {_PIN}{fingerprint} to the URL"
            ) from None

    def _unverified(self) -> tuple[ssl.SSLSocket, str]:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        context.set_ciphers("DEFAULT")  # Python's own list lacks the older ones that many cameras have.
        connection = self._shake_hands(context)
        return connection, hashlib.sha256(connection.getpeercert(binary_form=True) or b"").hexdigest()

    def _shake_hands(self, context: ssl.SSLContext) -> ssl.SSLSocket:
        plain = socket.create_connection((self.host, self.port), self.timeout_seconds)
        return context.wrap_socket(plain, server_hostname=self.host)


class _Relay(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, server: _Server, pin: str) -> None:
        super().__init__(("127.0.0.1", 0), socketserver.BaseRequestHandler)
        self._server, self._pin, self.address = server, pin, f"127.0.0.1:{self.server_address[1]}"

    def finish_request(self, near: socket.socket, client_address: object) -> None:  # type: ignore[override]
        hosts = [f"\r\nHost: {address}\r\n".encode() for address in (self.address, self._server.address)]
        with suppress(OSError), self._server.connect(self._pin) as far:
            far.setblocking(False)  # What arrives may be TLS's own business, with nothing to read.
            while True:
                ready = select.select([near, far], [], [])[0]
                if near in ready:
                    if not (request := near.recv(_CHUNK_BYTES)):
                        return
                    far.sendall(request.replace(hosts[0], hosts[1]))
                with suppress(ssl.SSLWantReadError):
                    if not (answer := far.recv(_CHUNK_BYTES)):
                        return
                    near.sendall(answer)
