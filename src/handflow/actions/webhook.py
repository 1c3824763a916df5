"""Posting an event as JSON."""

from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import urlsplit

from handflow.actions.network import cause_of, trusting_context
from handflow.actions.notice import Notice
from handflow.actions.plan import with_secrets
from handflow.errors import HandflowError
from handflow.extras import need

TIMEOUT_SECONDS = 10


class Webhook:
    """A webhook's path is often its password, so messages name only the host, and never quote the library's errors."""

    def __init__(self, url: str, headers: Mapping[str, str], proxy: str | None = None) -> None:
        need("actions")
        import httpx

        try:
            self._url = httpx.URL(http_url(with_secrets(url)))
            self._headers = httpx.Headers({name: with_secrets(value).strip() for name, value in headers.items()})
            through = httpx.Proxy(http_url(with_secrets(proxy), "proxy")) if proxy else None
        except httpx.InvalidURL, UnicodeError:
            raise HandflowError("the webhook's URL, proxy or a header has a character that it may not") from None
        # The environment's proxy would be told the secret URLs of the local network.
        self._client = httpx.Client(timeout=TIMEOUT_SECONDS, trust_env=False, proxy=through, verify=trusting_context())

    def __str__(self) -> str:
        return f"webhook to {self._url.host}"

    def __call__(self, notice: Notice) -> None:
        import httpx

        try:
            with self._client.stream("POST", self._url, json=notice.record, headers=self._headers) as response:
                if not response.is_success:
                    phrase = httpx.codes.get_reason_phrase(response.status_code)
                    raise HandflowError(f"the server answered {response.status_code} {phrase}".strip())
        except httpx.HTTPError as error:
            raise HandflowError(_cause(error) or f"the exchange broke off ({type(error).__name__})") from None


def http_url(url: str, what: str = "webhook") -> str:
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url
    raise HandflowError(f"a {what}'s URL starts with http:// or https://, and then has a host and perhaps a port")


def _cause(error: BaseException | None) -> str | None:
    if isinstance(error, OSError):
        return cause_of(error)
    return _cause(error.__cause__ or error.__context__) if error else None
