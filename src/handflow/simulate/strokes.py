"""A gesture's path becomes one person's attempt at it: bent, slanted and timed as a hand would."""

from dataclasses import dataclass

import cv2
import numpy as np

from handflow.arrays import Floats
from handflow.motion.paths import evenly_spaced, resampled, steps_along
from handflow.simulate.gestures import Gesture
from handflow.simulate.rng import Rng

POINTS = 160


@dataclass(frozen=True)
class Stroke:
    points: Floats  # Evenly spaced in time, centred, with a longer side of 1.
    recognisable_share: float  # How much of it has to be seen before it is this gesture and no other.

    @property
    def length(self) -> float:
        return float(steps_along(self.points).sum())


def attempt(gesture: Gesture, rng: Rng) -> Stroke:
    points, share = _centred(rng.pick(gesture.paths)), 1.0
    if gesture.recorded:
        return Stroke(points, share)
    if gesture.cycles:
        points, share = _cycled(gesture, points, rng)
    elif gesture.straight:
        bow = rng.normal(0, 0.09) * points[-1, ::-1] * 2
        points = np.linspace(points[0], points[-1], 24) + np.sin(np.linspace(0, np.pi, 24))[:, None] * bow
    else:
        if len(points) < 8:
            points = points + rng.normal(0, 0.05, points.shape)
        points = points * (rng.scale(0.7, 1.6), 1)
        points = points * (1 + rng.normal(0, 0.25) * points[:, 1:])  # A larger top, or a larger bottom.
        points = _with_hooks(points, rng)
    points = evenly_spaced(points, POINTS)
    sloppiness = rng.uniform(0.005, 0.022 if gesture.straight or gesture.waving else 0.04)
    points += sloppiness * rng.wander(POINTS, 2, rng.uniform(25, 70))
    turn, slant = rng.normal(0, 0.2 if gesture.waving else 0.1), rng.normal(0, 0.09)
    points = points @ np.array([[np.cos(turn), np.sin(turn)], [slant - np.sin(turn), np.cos(turn)]])
    return Stroke(_timed(_centred(points), rng), share)


def scribble(rng: Rng) -> Stroke:
    """An aimless path."""
    count = rng.integers(4, 10)
    match rng.weighted({"curves": 4, "corners": 3, "curls": 3}):
        case "curves":
            points = rng.wander(POINTS, 2, POINTS / count)
        case "corners":
            points = rng.normal(size=(count + 1, 2))
        case _:  # Its turning wanders, so it has hooks and loose loops that are not quite circles.
            turning = rng.uniform(7, 16) * rng.wander(POINTS, 1, POINTS / rng.uniform(2, 4.5))[:, 0]
            heading = rng.uniform(0, 2 * np.pi) + turning.cumsum() / POINTS
            points = np.stack([np.cos(heading), np.sin(heading)], axis=1).cumsum(axis=0)
    return Stroke(_timed(_centred(evenly_spaced(points * (rng.scale(0.5, 2), 1), POINTS)), rng), 1.0)


def _centred(points: Floats) -> Floats:
    centred: Floats = (points - (points.min(axis=0) + points.max(axis=0)) / 2) / np.ptp(points, axis=0).max()
    return centred


def _cycled(gesture: Gesture, points: Floats, rng: Rng) -> tuple[Floats, float]:
    assert gesture.cycles
    fewest, most = gesture.cycles
    cycles = rng.uniform(fewest, fewest + 0.2) if rng.odds(0.45) else rng.uniform(fewest, most)
    if gesture.waving:
        start, cycles, stretch = rng.pick((0, 0.5)), round(2 * cycles) / 2, 1.0
    else:
        start, stretch = rng.random(), rng.scale(0.7, 1.45)
    loop, phases = evenly_spaced(points, 64), np.linspace(start, start + cycles, POINTS) % 1
    points = np.stack([np.interp(phases, np.linspace(0, 1, 64), column) for column in loop.T], axis=1)
    return points * (stretch, 1) * (1 + 0.1 * rng.wander(POINTS, 1, POINTS / cycles)), min(1, fewest / cycles)


def _with_hooks(points: Floats, rng: Rng) -> Floats:
    """In the air nothing marks where a figure starts or ends, so people add a little at either end."""
    before, after = (rng.normal(0, 0.1, 2) * rng.odds(0.3) for _ in range(2))
    return np.vstack([points[0] + before, points, points[-1] + after])


def _timed(points: Floats, rng: Rng) -> Floats:
    """Hands slow down in curves (the two-thirds power law), and start and stop gradually."""
    points = cv2.GaussianBlur(points, (1, 0), 0.01, sigmaY=rng.scale(0.6, 3), borderType=cv2.BORDER_REPLICATE)
    moves = np.diff(points, axis=0)
    turning = np.abs(np.gradient(np.unwrap(np.arctan2(moves[:, 1], moves[:, 0]))))
    steps = steps_along(points) + 1e-6
    curvature = cv2.blur((turning / steps)[:, None], (1, 7))[:, 0]
    along = (np.arange(len(steps)) + 0.5) / len(steps)
    from_end = np.minimum(along, 1 - along) * steps.sum()
    ease = np.minimum(1, from_end / rng.uniform(0.1, 0.5)) ** rng.uniform(0.3, 0.6)
    speed = (
        ease
        * (curvature + 1.5) ** -rng.uniform(0.2, 0.65)
        * np.exp(rng.uniform(0.08, 0.4) * rng.wander(len(steps), 1, rng.uniform(12, 45))[:, 0])
    )
    return resampled(points, steps / speed, POINTS)
