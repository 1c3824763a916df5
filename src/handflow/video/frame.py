"""A picture and its time, and the limits on both."""

from collections.abc import Callable
from functools import cached_property

from handflow.arrays import Image
from handflow.errors import HandflowError

SMALLEST_SIDE, LONGEST_SIDE = 16, 640
MOST_PIXELS = 8192 * 8192
MOST_CLIP_SECONDS = 3600
BREAK_SECONDS = 1.1  # Left where a live source has lost its place, so that nothing is seen to move across it.


class Frame:
    """The picture is converted on first use, since recognition skips about half of a video's frames."""

    def __init__(
        self, seconds: float, load: Callable[[], Image], load_rough: Callable[[], Image] | None = None
    ) -> None:
        self.seconds = seconds
        self._load, self._load_rough = load, load_rough
        # Waits at most so many seconds for a live source's next frame, and says whether it came.
        self.is_followed_within: Callable[[float], bool] = lambda seconds: True

    @cached_property
    def image(self) -> Image:
        """Upright RGB, uint8, with square pixels."""
        image = self._load()
        del self._load  # It may hold a larger picture.
        return image

    @cached_property
    def rough(self) -> Image:
        """Enough to measure motion on, as cheaply as it can be had: upright, grey or RGB, and perhaps small."""
        return self._load_rough() if self._load_rough else self.image


def fitted_size(width: float, height: float) -> tuple[int, int]:
    """No larger than LONGEST_SIDE."""
    scale = min(1, LONGEST_SIDE / max(width, height))
    return max(1, round(width * scale)), max(1, round(height * scale))


def check_size(width: int, height: int, name: str) -> None:
    if width * height > MOST_PIXELS:
        raise too_large(name)


def too_large(name: str) -> HandflowError:
    return HandflowError(f"{name}: has more than the limit of {MOST_PIXELS // 10**6} million pixels a frame")


def check_length(seconds: float, name: str) -> None:
    if seconds > MOST_CLIP_SECONDS:
        raise HandflowError(f"{name}: is longer than a clip's limit of {MOST_CLIP_SECONDS // 60} minutes; use watch")
