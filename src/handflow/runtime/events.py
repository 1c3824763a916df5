"""What a stream reports. Places are in shares of the frame from its top left, as it was given, whatever the view."""

from dataclasses import dataclass, replace

DECIMALS = 9  # Of a control's value, so that three steps of 0.1 make 0.3.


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


@dataclass(frozen=True)
class Sighting:
    """The hands at one step."""

    at: float
    hands: list[Hand]


@dataclass(frozen=True)
class Pointing:
    """Where the pointer is, in shares of a screen before the performer. `hand` is None once its hand has gone."""

    control: str
    at: float
    hand: int | None
    x: float
    y: float
    pressed: bool


@dataclass(frozen=True)
class Adjustment:
    """A slider or dial has moved. `value` stops at its ends, and `change` does not, since the real value is unknown."""

    control: str
    at: float
    hand: int
    value: float
    change: float

    def after(self, earlier: Adjustment) -> Adjustment:
        """Both, as one."""
        return replace(self, change=round(earlier.change + self.change, DECIMALS))


Reading = Pointing | Adjustment
