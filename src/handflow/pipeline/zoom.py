"""The part of the frame that the detector sees. A window is x, y and height, and its height is 0 if there is none."""

from handflow.pipeline.pictures import blurred, cut, grey, levels, padded, resized_levels, size_of
from handflow.pipeline.tracing.control import when
from handflow.pipeline.tracing.memory import Memory
from handflow.pipeline.tracing.tensors import FAR, Tensor, joined, maximum, minimum, rounded, sqrt, where
from handflow.runtime.hands import zoom
from handflow.runtime.hands.detections import HEIGHT, WIDTH


class Activity:
    def __init__(self, memory: Memory) -> None:
        self._changed_at, self._reference = memory.picture("changed_at"), memory.picture("thumbnail")
        self._changed_at.set(self._changed_at - memory.elapsed)
        self._level = memory.kept(0)

    def notices(self, image: Tensor, aspect: Tensor, restarts: Tensor) -> Tensor:
        height = maximum(4, rounded(sqrt(zoom.THUMBNAIL_PIXELS / aspect)))
        self._latest = grey(resized_levels(image, joined(maximum(4, rounded(height * aspect)), height)))
        with when(restarts):
            self._reference.set(self._latest)
            self._changed_at.set(0 * self._latest - FAR)
        change = abs(self._latest - self._reference)
        differs = (change > self._level).sum() >= zoom.FEWEST_CHANGED
        with when(differs):
            self._changed_at.set(0, levels(blurred(change, 3)) > 0.4 * self._level + 2 * change.mean())
        return differs

    def keep(self) -> None:
        self._reference.set(self._latest)
        self._level.set((self._latest.mean() / 7).clip(*zoom.CHANGE_LEVELS))

    def box(self) -> tuple[Tensor, Tensor, Tensor]:
        """Whether there is one, its top left, and its bottom right."""
        changed, size = self._changed_at[0, 0] > -zoom.MEMORY_SECONDS, size_of(self._changed_at)
        total, sums = changed.sum(), [changed.sum(axis).cumsum() for axis in (0, 1)]
        shares = zoom.STRAY_SHARE, 1 - zoom.STRAY_SHARE
        low, high = (joined(*((each < share * total).sum() for each in sums)) for share in shares)
        return total > 0, (low - size / 2) / size[1], (high + 1 - size / 2) / size[1]


def framing(low: Tensor, high: Tensor, aspect: Tensor, last: Tensor) -> Tensor:
    half, shape = joined(aspect, 1) / 2, [WIDTH / HEIGHT, 1]
    low, high = maximum(low - zoom.PADDING, -half), minimum(high + zoom.PADDING, half)
    height, centre = maximum(((high - low) / shape).max(), zoom.SMALLEST_HEIGHT), (low + high) / 2
    spills = (abs(centre - last[:2]) > (last[2] * shape - high + low) / 2 + 1e-6).any()
    stays = (last[2] > 0) & (last[2] <= zoom.SLACK * height) & ~spills
    height = minimum(height * 1.12, maximum(1, aspect * HEIGHT / WIDTH))
    free = maximum(0, half - height * shape / 2)
    return where(stays, last, joined(centre.clip(-free, free), height))


def seen_through(window: Tensor, image: Tensor) -> Tensor:
    size, wanted = size_of(image), joined(WIDTH, HEIGHT)
    scale = HEIGHT / (window[2] * size[1])
    first = size / 2 + window[:2] * size[1] - wanted / 2 / scale
    start, stop = maximum(0, rounded(first)), rounded(first + wanted / scale).clip(1, size)
    inset = where(first < -0.5, rounded((start - first) * scale).clip(0, wanted // 2 - 1), 0)
    return padded(resized_levels(cut(image, start, stop - start), wanted - 2 * inset), inset, "constant")
