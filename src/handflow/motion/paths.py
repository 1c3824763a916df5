"""The path that a hand drew, and how alike two paths are."""

from collections.abc import Iterable

import numpy as np

from handflow.arrays import Floats

# The columns of a track, which begin the encoder's features: position and velocity in mean sides of the picture,
# the probability of a moving hand, and the step's seconds.
PRESENCE, ELAPSED, TRACK = 4, 5, 6
OUTLINE_POINTS = 24
# Against the hand's position. The first fit goes mostly by velocity, to find where the position slipped to the arm.
VELOCITY_TRUSTS = (30.0, 4.0, 4.0)
SLIP = 0.1  # In mean sides of the picture.


def drawn_path(track: Floats) -> Floats:
    """The points that best fit both where the hand was seen and how it moved."""
    position, velocity, presence, elapsed = np.split(track.astype(float), [2, PRESENCE, ELAPSED], axis=1)
    strides, moved, path = np.diff(np.eye(len(track)), axis=0), (velocity * elapsed)[1:], position
    for trust in VELOCITY_TRUSTS:
        seen = np.diag((presence[:, 0] ** 2 + 1e-4) / (1 + np.square((path - position) / SLIP).sum(axis=1)))
        path = np.linalg.solve(seen + trust * strides.T @ strides, seen @ position + trust * strides.T @ moved)
    return path


def steps_along(points: Floats) -> Floats:
    steps: Floats = np.linalg.norm(np.diff(points, axis=0), axis=1)
    return steps


def resampled(points: Floats, costs: Floats, count: int) -> Floats:
    """`count` points along a path, at equal steps of the cost that each of its segments has."""
    spent = np.concatenate([[0], np.cumsum(costs)])
    return np.stack([np.interp(np.linspace(0, spent[-1], count), spent, column) for column in points.T], axis=1)


def evenly_spaced(points: Floats, count: int) -> Floats:
    return resampled(points, steps_along(points), count)


def normalised(points: Floats) -> Floats:
    """Its longer side runs from 0 to 1."""
    scaled: Floats = (points - points.min(axis=0)).astype(float) / (np.ptp(points, axis=0).max() + 1e-9)
    return scaled


def distances(these: list[Floats], those: list[Floats]) -> Floats:
    """Between each pair of paths, whatever their place, size and speed: about 0.2 for two tries at one figure."""
    return warping_distances(outlines(these), outlines(those))


def outlines(paths: Iterable[Floats]) -> Floats:
    """OUTLINE_POINTS x paths x position and heading."""
    return np.stack([_outline(path) for path in paths], axis=1)


def warping_distances(ours: Floats, theirs: Floats) -> Floats:
    """Dynamic time warping, between each pair of outlines."""
    totals = np.full((OUTLINE_POINTS + 1, ours.shape[1], theirs.shape[1]), np.inf, np.float32)
    totals[0] = 0
    lengths = np.square(theirs).sum(axis=2)[:, None]
    for point in ours:
        costs = np.sqrt(np.abs(lengths + np.square(point).sum(axis=1)[:, None] - 2 * point @ theirs.swapaxes(1, 2)))
        along = costs.cumsum(axis=0)
        # The best way into each cell comes down from the row above at some column, and then runs along this row.
        totals[1:] = along + np.minimum.accumulate(np.minimum(totals[:-1], totals[1:]) + costs - along, axis=0)
        totals[0] = np.inf
    apart: Floats = totals[-1] / OUTLINE_POINTS
    return apart


def _outline(path: Floats) -> Floats:
    points = evenly_spaced(path, OUTLINE_POINTS + 1)
    heading = np.diff(points, axis=0)
    points = (points[1:] + points[:-1]) / 2 - points.mean(axis=0)
    points /= np.sqrt(np.square(points).sum(axis=1).mean()) + 1e-9
    heading /= np.linalg.norm(heading, axis=1, keepdims=True) + 1e-9
    return np.hstack([0.5 * points, 0.5 * heading]).astype(np.float32)
