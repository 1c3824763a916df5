"""A picture and its time."""

from collections.abc import Callable
from functools import cached_property

from handflow.arrays import Image

LONGEST_SIDE = 640


class Frame:
    """The picture is converted on first use, since recognition skips about half of a video's frames."""

    def __init__(self, seconds: float, load: Callable[[], Image]) -> None:
        self.seconds = seconds
        self._load = load

    @cached_property
    def image(self) -> Image:
        """Upright RGB, uint8, with square pixels."""
        image = self._load()
        del self._load  # It holds the full-size picture.
        return image

    @property
    def rough(self) -> Image:
        """Enough to measure motion on, as cheaply as it can be had: upright, grey or RGB, and perhaps small."""
        return self.image


def fitted_size(width: float, height: float) -> tuple[int, int]:
    """No larger than LONGEST_SIDE."""
    scale = min(1, LONGEST_SIDE / max(width, height))
    return max(1, round(width * scale)), max(1, round(height * scale))
