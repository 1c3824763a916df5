"""Posting an event as JSON."""

from collections.abc import Mapping
from dataclasses import asdict

from handflow.actions.plan import with_secrets
from handflow.errors import HandflowError
from handflow.extras import need
from handflow.runtime.spotting import Event

TIMEOUT_SECONDS = 10


class Webhook:
    """A webhook's path is often its password, so messages name only the host, and never quote the library's errors."""

    def __init__(self, url: str, headers: Mapping[str, str]) -> None:
        need("actions")
        import httpx

        try:
            self._url = httpx.URL(with_secrets(url))
            self._headers = httpx.Headers({name: with_secrets(value).strip() for name, value in headers.items()})
        except (httpx.InvalidURL, UnicodeError):
            raise HandflowError("the webhook's URL or a header has a character that it may not") from None
        if self._url.scheme not in ("http", "https") or not self._url.host:
            raise HandflowError("a webhook's URL starts with http:// or https://")
        self._client = httpx.Client(timeout=TIMEOUT_SECONDS)

    def __str__(self) -> str:
        return f"webhook to {self._url.host}"

    def __call__(self, event: Event) -> None:
        import httpx

        try:
            with self._client.stream("POST", self._url, json=asdict(event), headers=self._headers) as response:
                if not response.is_success:
                    raise HandflowError(f"the server answered {response.status_code}")
        except httpx.HTTPError as error:
            raise HandflowError(type(error).__name__) from None
