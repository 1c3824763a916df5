"""What a stream reports. Places are in shares of the frame from its top left, as it was given, whatever the view."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Event:
    """A gesture. `start` and `end` are the network's estimates, and `at` is the frame that fired, all in seconds.

    `hand` is the id of the hand that made it, and `x` and `y` are where that was. Not every model follows hands.
    """

    label: str
    score: float
    start: float
    end: float
    at: float
    hand: int | None = None
    x: float | None = None
    y: float | None = None


@dataclass(frozen=True)
class Hand:
    """`x` and `y` are the palm's centre, and `size` is its length as a share of the frame's height."""

    id: int  # It lasts while the hand is followed.
    x: float
    y: float
    size: float
