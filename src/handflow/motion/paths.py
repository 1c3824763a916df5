"""The path that a hand drew, and how alike two paths are."""

import cv2
import numpy as np

from handflow.arrays import Floats

OUTLINE_POINTS = 24
# Against the hand's position. The first fit goes mostly by velocity, to find where the position slipped to the arm.
VELOCITY_TRUSTS = (30.0, 4.0, 4.0)
SLIP = 0.1  # In mean sides of the picture.


def drawn_path(track: Floats) -> Floats:
    """The points that best fit both where the hand was seen and how it moved.

    A row of `track` is position, velocity, the probability of a moving hand, and the step's seconds.
    """
    position, velocity, presence, elapsed = np.split(track.astype(float), [2, 4, 5], axis=1)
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


def straightness(points: Floats) -> float:
    """1 for a line, and 0 for a loop."""
    return float(np.linalg.norm(points[-1] - points[0]) / (steps_along(points).sum() + 1e-9))


def corners_of(points: Floats) -> Floats:
    """The figure without its wobbles, and without the small hooks that a hand adds at either end."""
    size = np.ptp(points, axis=0).max()
    corners = cv2.approxPolyDP((points / size).astype(np.float32), 0.05, closed=False)[:, 0].astype(float)
    for _ in range(2):
        sides = np.diff(corners[:3], axis=0) @ (1, 1j)
        hooked = len(sides) > 1 and abs(sides[0]) < 0.3 * abs(sides[1]) and abs(np.angle(sides[1] / sides[0])) > 1
        corners = corners[int(hooked) :][::-1]
    return corners if np.ptp(corners, axis=0).max() > 0.5 else points


def distances(these: list[Floats], those: list[Floats]) -> Floats:
    """Between each pair of paths, whatever their place, size and speed: about 0.2 for two tries at one figure.

    It is dynamic time warping over position and heading.
    """
    ours, theirs = (np.stack([_outline(path) for path in paths], axis=1) for paths in (these, those))
    totals = np.full((OUTLINE_POINTS + 1, len(these), len(those)), np.inf, np.float32)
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
