"""What the runtime asks of OpenCV. A picture is 1 x channels x height x width, and a size or place is x and y."""

import numpy as np

from handflow.motion import flicker
from handflow.motion.pictures import WORKING_PIXELS
from handflow.pipeline.tracing.memory import Memory
from handflow.pipeline.tracing.tensors import (
    INT,
    Tensor,
    Value,
    arange,
    calculated,
    cast,
    concat,
    joined,
    maximum,
    node,
    rounded,
    sqrt,
    where,
)

_SOBEL = np.outer([1, 2, 1], [-1, 0, 1])
_LUMA = np.array([9798, 19235, 3735]) / 2**15
_WHOLE_WEIGHT = 2**11


def planes_of(frame: Tensor) -> Tensor:
    """From the caller's height x width x RGB or RGBA."""
    # Without the reshaping, ONNX Runtime drops the alpha before it transposes, which takes far longer.
    sides = frame.shape[:2]
    planes = frame.transpose(2, 0, 1).reshape(-1)[: 3 * sides.prod()]
    return node("Reshape", cast(planes), cast(joined([1, 3], sides), INT))


def size_of(picture: Tensor) -> Tensor:
    return picture.shape[[3, 2]]


def levels(picture: Tensor) -> Tensor:
    """Rounded as OpenCV rounds to uint8."""
    return calculated("Floor", picture + 0.5)


def grey(picture: Tensor) -> Tensor:
    return levels(calculated("Conv", picture, _LUMA.reshape(1, 3, 1, 1)))


def resized(picture: Tensor, size: Value) -> Tensor:
    sides = cast(joined(picture.shape[:2], cast(size)[[1, 0]]), INT)
    return node("Resize", cast(picture), None, None, sides, mode="linear")


def resized_levels(picture: Tensor, size: Value) -> Tensor:
    """In the fixed point that OpenCV uses for uint8. One level of grey can move the motion window by a pixel."""
    size, whole = cast(size), size_of(picture)
    (columns, column_weights), (rows, row_weights) = (_neighbours(whole[axis], size[axis]) for axis in (0, 1))
    # Gathering is quick only along an outer axis.
    turned = cast(picture[:, :, rows]).transpose(0, 1, 3, 2)
    across = turned[:, :, columns] * (column_weights[:, None] / 16)
    across = calculated("Floor", across[:, :, : size[0]] + across[:, :, size[0] :])
    down = calculated("Floor", across * (row_weights / 2**16)).transpose(0, 1, 3, 2)
    return levels((down[:, :, : size[1]] + down[:, :, size[1] :]) * 0.25)


def _neighbours(given: Tensor, wanted: Tensor) -> tuple[Tensor, Tensor]:
    """The pixel before each wanted one, followed by the pixel after each; and their weights."""
    places = ((2 * arange(wanted) + 1) * given - wanted) / (2 * wanted)
    before = calculated("Floor", places)
    weights = rounded((places - before) * _WHOLE_WEIGHT)
    return concat(before, before + 1).clip(0, given - 1), concat(_WHOLE_WEIGHT - weights, weights)


def cut(picture: Tensor, corner: Value, size: Tensor) -> Tensor:
    return node("Slice", cast(picture), cast(corner, INT), cast(size + corner, INT), cast([3, 2], INT))


def halved(picture: Tensor) -> Tensor:
    return node("Resize", picture, None, cast([1, 1, 0.5, 0.5]), mode="linear")


def padded(picture: Tensor, border: Value, mode: str) -> Tensor:
    sides = joined([0, 0], cast(border)[[1, 0]])
    return node("Pad", picture, cast(joined(sides, sides), INT), mode=mode)


def blurred(picture: Tensor, side: int) -> Tensor:
    return node("AveragePool", padded(picture, [side // 2] * 2, "reflect"), kernel_shape=[side, side])


def gradients(picture: Tensor) -> Tensor:
    return calculated("Conv", padded(picture, [1, 1], "reflect"), np.stack([_SOBEL, _SOBEL.T])[:, None])


def warped(picture: Tensor, corner: Tensor, stride: Value, size: Tensor, beyond: str = "border") -> Tensor:
    """Sampled from `corner` on, every `stride` pixels."""
    whole = size_of(picture)
    x, y = ((2 * (corner[axis] + arange(size[axis]) * stride) + 1) / whole[axis] - 1 for axis in (0, 1))
    grid = x[None, None, :, None] * [1, 0] + y[None, :, None, None] * [0, 1]
    return node("GridSample", picture, grid, padding_mode=beyond)


def middle(values: Tensor, count: Tensor | None = None) -> Tensor:
    """The median of a vector, or of its `count` least values."""
    rank = (values.shape if count is None else joined(count)) // 2 + 1
    return values.least(rank).max()


def small_grey(picture: Tensor, aspect: Tensor) -> Tensor:
    """For a frame within LONGEST_SIDE."""
    size = 2 * maximum(8, rounded(sqrt(WORKING_PIXELS / aspect) / 2 * joined(aspect, 1)))
    is_thinned = (picture.shape[2] // size[1]).equals(3)
    return resized_levels(grey(picture[:, :, cast(is_thinned) :: 1 + 2 * is_thinned]), size)


class Flicker:
    _COLUMNS, _ROWS = 20, 15

    def __init__(self, memory: Memory) -> None:
        self._before, self._levels = memory.kept(-1, self._COLUMNS * self._ROWS), memory.kept(0)

    def removed(self, picture: Tensor) -> Tensor:
        size = size_of(picture)
        rows, columns = (
            size[axis] * np.arange(count) // count for axis, count in ((1, self._ROWS), (0, self._COLUMNS))
        )
        samples = picture[:, :, rows, columns].reshape(-1)
        self._levels.set(flicker.KEPT_SHARE * self._levels + middle(samples - self._before), self._before[0] >= 0)
        self._before.set(samples)
        return levels(picture - where(abs(self._levels) >= flicker.FAINTEST_LEVELS, self._levels, 0)).clip(0, 255)
