"""Dense inverse search (Kroeger, Timofte, Dai and Van Gool, 2016), as MotionReader sets up OpenCV's.

A patch starts from the best of its own flow and its neighbours', so the order of the patches matters. Here those that
do not depend on each other go together, in waves.
"""

import math

import numpy as np
from numpy.typing import NDArray

from handflow.motion.inputs import CELLS
from handflow.pipeline.pictures import blurred, gradients, levels, resized
from handflow.pipeline.tracing.control import Variable, repeat
from handflow.pipeline.tracing.tensors import (
    FAR,
    INT,
    Tensor,
    calculated,
    cast,
    concat,
    expanded,
    maximum,
    node,
    square,
    where,
)

PATCH, STRIDE, ITERATIONS = 4, 3, 12
STRIPES = 8  # Flow spreads only within each of these bands of rows.
LEAST_DETERMINANT = 1e-3


def flow_between(earlier: Tensor, later: Tensor) -> Tensor:
    """How far each cell of `later` has come."""
    half = CELLS // 2
    small_earlier, small_later = (levels(resized(each, [half, half])) for each in (earlier, later))
    coarse = _refined(cast(np.zeros((1, 2, half, half))), small_earlier, small_later, half)
    return -_refined(2 * resized(coarse, [CELLS, CELLS]), earlier, later, CELLS)


def across_edges(flow: Tensor, picture: Tensor, pixels: int) -> Tensor:
    slope = gradients(picture)
    x, y = slope[:, :1], slope[:, 1:]
    grain = blurred(concat(x * x - y * y, 2 * x * y, axis=1), pixels) / (blurred(x * x + y * y, pixels) + 6)
    reflected = grain * flow[:, :1] + concat(grain[:, 1:], -grain[:, :1], axis=1) * flow[:, 1:]
    return flow + 0.5 * square(square(grain).sum(1)) * (reflected - flow)


def _refined(guess: Tensor, earlier: Tensor, later: Tensor, side: int) -> Tensor:
    count = 1 + (side - PATCH) // STRIDE
    corners = np.vstack([STRIDE * _grid(count), [0, 0]])  # The last is for a row that has no patch in some wave.
    pixels = (corners[:, None] + _grid(PATCH)) @ [1, side]
    patches, descents = later.reshape(-1)[pixels[:, None, None]], _descents(_by_pixel(gradients(later))[pixels])
    flows, waves = Variable(_by_pixel(guess)[(corners + PATCH // 2) @ [1, side]]), _waves(count)
    # The time goes on the number of nodes here, not on their size. So places are in GridSample's own coordinates, in
    # which a picture runs from -1 to 1, and each row of patches has a copy of the picture, which saves reshaping.
    unit, offsets = 2 / side, (2 * _grid(PATCH) + 1) / side - 1
    copies, descents = expanded(earlier, [count, 1, 1, 1]), (descents * unit)[:, None]

    def residuals(places: Tensor, wanted: Tensor) -> Tensor:
        grid = calculated("Clip", places, (1 - PATCH) * unit, (side - 1) * unit) + offsets
        return node("GridSample", copies, grid, padding_mode="border") - wanted

    with repeat(len(waves)) as turn:
        wave = cast(waves, INT)[turn]
        own = wave[:, 0]
        corner = cast(corners[:, None, None] * unit)[own]
        tried, wanted, descent = corner + flows[wave, None] * unit, patches[own], descents[own]
        start = node("GatherND", tried, residuals(tried, wanted).length().argmin(2)[..., None], batch_dims=1)
        place, goes_on, last_error = start, cast(1), cast(FAR)
        for _ in range(ITERATIONS // 2):
            residual = residuals(place, wanted)
            error = node("ReduceSumSquare", residual, cast([3], INT))
            place -= goes_on * (residual @ descent)
            goes_on, last_error = goes_on * (error < last_error), error
        found = where(((place - start).length() <= PATCH * unit)[..., None], place, start) - corner
        flows.set(node("ScatterND", flows, own[:, None], found.reshape(-1, 2) / unit))
    return _dense(flows, earlier, later, side, count)


def _descents(slopes: Tensor) -> Tensor:
    """For each patch, the matrix that takes its residuals to a Gauss-Newton step."""
    hessian = (slopes.transpose(0, 2, 1) @ slopes).reshape(-1, 4)
    determinant = hessian[:, 0] * hessian[:, 3] - square(hessian[:, 1])
    determinant = where(abs(determinant) < LEAST_DETERMINANT, LEAST_DETERMINANT, determinant)
    return slopes @ (hessian[:, [3, 1, 1, 0]] * [1, -1, -1, 1]).reshape(-1, 2, 2) / determinant[:, None, None]


def _waves(count: int) -> NDArray[np.int64]:
    """Waves x rows x a patch and the two neighbours that went before it. The second half goes backwards."""
    height = math.ceil(count / STRIPES)
    waves = np.full((2, count + height - 1, count, 3), count * count)
    for backwards, row, column in np.ndindex(2, count, count):
        own, way = row * count + column, 1 if backwards else -1
        beside = own + way if 0 <= column + way < count else own
        above = own + way * count if row + way < count and (row + way) // height == row // height else own
        waves[backwards, column + row % height, row] = own, beside, above
    return np.concatenate([waves[0], waves[1, ::-1]])


def _dense(flows: Tensor, earlier: Tensor, later: Tensor, side: int, count: int) -> Tensor:
    """Each pixel takes the mean of the patches over it, by how well each explains it."""
    places = _grid(side)
    first, last = (np.clip(each // STRIDE, 0, count - 1) for each in (places - PATCH + STRIDE, places))
    over = flows[np.stack([down[:, 1] * count + across[:, 0] for down in (first, last) for across in (first, last)])]
    before = node("GridSample", earlier, ((2 * (over + places) + 1) / side - 1)[None], padding_mode="border")
    weights = 1 / maximum(1, abs(before - later.reshape(-1))).reshape(4, 1, -1)
    return ((over.transpose(0, 2, 1) * weights).sum(0) / weights.sum(0)).reshape(1, 2, side, side)


def _grid(side: int) -> NDArray[np.int64]:
    return np.indices((side, side))[::-1].reshape(2, -1).T


def _by_pixel(planes: Tensor) -> Tensor:
    return planes.reshape(2, -1).transpose(1, 0)
