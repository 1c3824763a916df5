"""A gesture's path becomes one person's attempt at it: bent, slanted and timed as a hand would."""

from dataclasses import dataclass

import cv2
import numpy as np

from handflow.arrays import Floats
from handflow.motion.paths import evenly_spaced, resampled, steps_along
from handflow.simulate.chance import Chance
from handflow.simulate.gestures import Gesture

POINTS = 160


@dataclass(frozen=True)
class Stroke:
    points: Floats  # Evenly spaced in time, centred, with a longer side of 1.
    recognisable_share: float  # How much of it has to be seen before it is this gesture and no other.

    @property
    def length(self) -> float:
        return float(steps_along(self.points).sum())


def attempt(gesture: Gesture, chance: Chance) -> Stroke:
    points, share = _centred(chance.pick(gesture.paths)), 1.0
    if gesture.recorded:
        return Stroke(points, share)
    if gesture.cycles:
        points, share = _cycled(gesture, points, chance)
    elif gesture.straight:
        bow = chance.normal(0, 0.09) * points[-1, ::-1] * 2
        points = np.linspace(points[0], points[-1], 24) + np.sin(np.linspace(0, np.pi, 24))[:, None] * bow
    else:
        if len(points) < 8:
            points = points + chance.normal(0, 0.05, points.shape)
        points = points * (chance.scale(0.7, 1.6), 1)
        points = points * (1 + chance.normal(0, 0.25) * points[:, 1:])  # A larger top, or a larger bottom.
        points = _with_hooks(points, chance)
    points = evenly_spaced(points, POINTS)
    sloppiness = chance.uniform(0.005, 0.022 if gesture.straight or gesture.waving else 0.04)
    points += sloppiness * chance.wander(POINTS, 2, chance.uniform(25, 70))
    turn, slant = chance.normal(0, 0.2 if gesture.waving else 0.1), chance.normal(0, 0.09)
    points = points @ np.array([[np.cos(turn), np.sin(turn)], [slant - np.sin(turn), np.cos(turn)]])
    return Stroke(_timed(_centred(points), chance), share)


def scribble(chance: Chance) -> Stroke:
    """An aimless path."""
    count = chance.integers(4, 10)
    match chance.weighted({"curves": 4, "corners": 3, "curls": 3}):
        case "curves":
            points = chance.wander(POINTS, 2, POINTS / count)
        case "corners":
            points = chance.normal(size=(count + 1, 2))
        case _:  # Its turning wanders, so it has hooks and loose loops that are not quite circles.
            turning = chance.uniform(7, 16) * chance.wander(POINTS, 1, POINTS / chance.uniform(2, 4.5))[:, 0]
            heading = chance.uniform(0, 2 * np.pi) + turning.cumsum() / POINTS
            points = np.stack([np.cos(heading), np.sin(heading)], axis=1).cumsum(axis=0)
    return Stroke(_timed(_centred(evenly_spaced(points * (chance.scale(0.5, 2), 1), POINTS)), chance), 1.0)


def _centred(points: Floats) -> Floats:
    centred: Floats = (points - (points.min(axis=0) + points.max(axis=0)) / 2) / np.ptp(points, axis=0).max()
    return centred


def _cycled(gesture: Gesture, points: Floats, chance: Chance) -> tuple[Floats, float]:
    assert gesture.cycles
    fewest, most = gesture.cycles
    cycles = chance.uniform(fewest, fewest + 0.2) if chance.odds(0.45) else chance.uniform(fewest, most)
    if gesture.waving:
        start, cycles, stretch = chance.pick((0, 0.5)), round(2 * cycles) / 2, 1.0
    else:
        start, stretch = chance.random(), chance.scale(0.7, 1.45)
    loop, phases = evenly_spaced(points, 64), np.linspace(start, start + cycles, POINTS) % 1
    points = np.stack([np.interp(phases, np.linspace(0, 1, 64), column) for column in loop.T], axis=1)
    return points * (stretch, 1) * (1 + 0.1 * chance.wander(POINTS, 1, POINTS / cycles)), min(1, fewest / cycles)


def _with_hooks(points: Floats, chance: Chance) -> Floats:
    """In the air nothing marks where a figure starts or ends, so people add a little at either end."""
    before, after = (chance.normal(0, 0.1, 2) * chance.odds(0.3) for _ in range(2))
    return np.vstack([points[0] + before, points, points[-1] + after])


def _timed(points: Floats, chance: Chance) -> Floats:
    """Hands slow down in curves (the two-thirds power law), and start and stop gradually."""
    points = cv2.GaussianBlur(points, (1, 0), 0.01, sigmaY=chance.scale(0.6, 3), borderType=cv2.BORDER_REPLICATE)
    moves = np.diff(points, axis=0)
    turning = np.abs(np.gradient(np.unwrap(np.arctan2(moves[:, 1], moves[:, 0]))))
    steps = steps_along(points) + 1e-6
    curvature = cv2.blur((turning / steps)[:, None], (1, 7))[:, 0]
    along = (np.arange(len(steps)) + 0.5) / len(steps)
    from_end = np.minimum(along, 1 - along) * steps.sum()
    ease = np.minimum(1, from_end / chance.uniform(0.1, 0.5)) ** chance.uniform(0.3, 0.6)
    speed = (
        ease
        * (curvature + 1.5) ** -chance.uniform(0.2, 0.65)
        * np.exp(chance.uniform(0.08, 0.4) * chance.wander(len(steps), 1, chance.uniform(12, 45))[:, 0])
    )
    return resampled(points, steps / speed, POINTS)
