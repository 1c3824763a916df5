"""The path that a hand drew, and how alike paths are."""

import numpy as np

from handflow.arrays import Floats
from handflow.motion.paths import ELAPSED, OUTLINE_POINTS, PRESENCE, SLIP, VELOCITY_TRUSTS
from handflow.pipeline.tracing.control import Variable, repeat
from handflow.pipeline.tracing.tensors import (
    FAR,
    Tensor,
    arange,
    cast,
    concat,
    expanded,
    joined,
    maximum,
    minimum,
    sqrt,
    square,
)


def drawn_path(track: Tensor, most_steps: int) -> Tensor:
    position, moved = track[:, :2], track[:, 2:PRESENCE] * track[:, [ELAPSED]]
    drift, path = moved.cumsum(), Variable(position)
    with repeat(len(VELOCITY_TRUSTS)) as turn:
        seen = (square(track[:, PRESENCE]) + 1e-4) / (1 + square((path - position) / SLIP).sum(1))
        path.set(drift + _smoothed(position - drift, seen[:, None], cast(VELOCITY_TRUSTS)[turn], most_steps))
    return cast(path)


def _smoothed(points: Tensor, weights: Tensor, stiffness: Tensor, most: int) -> Tensor:
    """Solves the tridiagonal system by cyclic reduction, in a form without subtraction, which float32 can bear.

    A row is a point's pull towards an earlier and a later one, its weight, and its weighted place.
    """
    last = points.shape[0] - 1
    index, reach = arange(last + 1), Variable(1)
    pulls = stiffness * (index > 0)[:, None], stiffness * (index < last)[:, None]
    rows = Variable(concat(*pulls, weights, weights * points, axis=1))
    with repeat(most.bit_length()):
        shares = rows / rows[:, :3].sum(1)[:, None]
        before, after = (
            rows[:, :1] * shares[maximum(index - reach, 0)],
            rows[:, 1:2] * shares[minimum(index + reach, last)],
        )
        rows.set(concat(before[:, :1], after[:, 1:2], (rows + before + after)[:, 2:], axis=1))
        reach.set(2 * reach)
    return rows[:, 3:] / rows[:, 2:3]


def evenly_spaced(points: Tensor, count: int) -> Tensor:
    strides = points[1:] - points[:-1]
    steps = strides.length()
    wanted = steps.sum() * np.linspace(0, 1, count)[:, None]
    return points[0] + ((wanted - steps.cumsum() + steps) / (steps + 1e-12)).clip(0, 1) @ strides


def outline(path: Tensor) -> Tensor:
    """OUTLINE_POINTS x 1 x position and heading."""
    points = evenly_spaced(path, OUTLINE_POINTS + 1)
    heading, points = points[1:] - points[:-1], (points[1:] + points[:-1]) / 2 - points.mean(0)
    points /= sqrt(square(points).sum(1).mean()) + 1e-9
    return 0.5 * concat(points, heading / (heading.length()[:, None] + 1e-9), axis=1)[:, None]


def warping_distances(ours: Tensor, theirs: Floats) -> Tensor:
    """Dynamic time warping, a diagonal at a time."""
    squares, points = square(ours).sum(2)[..., None], np.arange(OUTLINE_POINTS)
    # With these extra columns, a product of matrices gives squared distances.
    left = concat(-2 * ours, squares, 0 * squares + 1, axis=2)
    right = np.dstack([theirs, np.ones(theirs.shape[:2]), np.square(theirs).sum(axis=2)]).swapaxes(1, 2)
    edge = expanded(FAR, joined(1, ours.shape[1], theirs.shape[1]))
    # Row 0 of a diagonal lies before our first point.
    last = Variable(edge * np.ones((OUTLINE_POINTS + 1, 1, 1)))
    earlier = Variable(concat(0 * edge, last[1:]))
    with repeat(2 * OUTLINE_POINTS - 1) as diagonal:
        costs = sqrt(abs(left @ cast(right)[(diagonal - points).clip(0, OUTLINE_POINTS - 1)]))
        totals = costs + minimum(last[1:], last[:-1], earlier[:-1])
        earlier.set(last)
        last.set(concat(edge, totals))
    return last[-1] / OUTLINE_POINTS
