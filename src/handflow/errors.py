"""The one exception that bad input raises."""

from collections.abc import Iterator
from contextlib import contextmanager

from handflow.urls import redact_urls


class HandflowError(ValueError):
    """Input that handflow cannot use. The message names the input and the cause.

    Several faults may be given at once, and become a line each. A URL loses its secrets, wherever it was given.
    """

    def __init__(self, *faults: object) -> None:
        super().__init__(*(redact_urls(str(fault)) for fault in faults))

    def __str__(self) -> str:
        return "\n".join(map(str, self.args))


class HungUpError(HandflowError):
    """A server closed its connection, which is also how one without a length says that it has finished."""


class MissingWeightsError(HandflowError):
    """A pretrained backbone cannot be fetched or read."""


class UnfitGraphError(HandflowError):
    """A model's graph is refused. The message goes on from the words "its network"."""


@contextmanager
def naming(place: str) -> Iterator[None]:
    """Says where in a file the fault is."""
    try:
        yield
    except HandflowError as error:
        raise HandflowError(f"{place}: {error}") from None
