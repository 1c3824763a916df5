"""Gestures made up on the spot, to stand for whatever a user may teach."""

import numpy as np

from handflow.arrays import Floats
from handflow.simulate.gestures import Gesture, vocabulary
from handflow.simulate.rng import Rng
from handflow.terms import VOCABULARIES

INVENTED = "invented"


def invent(rng: Rng) -> Gesture:
    match rng.weighted({"line": 1.2, "corners": 3, "curve": 2, "to and fro": 1, "turned": 4}):
        case "line":
            return Gesture(INVENTED, (turned(np.array([[0, 0], [1, 0]]), rng.uniform(0, 360)),), straight=True)
        case "corners":
            points = rng.normal(size=(rng.integers(3, 7), 2))
        case "curve":
            points = rng.wander(60, 2, 60 / rng.uniform(2, 6))
        case "to and fro":
            count = rng.integers(3, 8)
            points = np.stack([np.arange(count) % 2, np.arange(count) * rng.uniform(0, 0.4)], axis=1)
        case _:
            gesture = rng.pick([each for each in vocabulary(rng.pick(VOCABULARIES)) if not each.straight])
            points = rng.pick(gesture.paths) * (rng.sign(), 1)
    return Gesture(INVENTED, (turned(points, rng.uniform(0, 360)),), size=(0.12, 0.95))


def turned(points: Floats, degrees: float) -> Floats:
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.asarray(points @ np.array([[cos, sin], [-sin, cos]]))
