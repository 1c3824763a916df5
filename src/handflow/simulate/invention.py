"""Gestures made up on the spot, to stand for whatever a user may teach."""

import numpy as np

from handflow.arrays import Floats
from handflow.simulate.chance import Chance
from handflow.simulate.gestures import Gesture, vocabulary
from handflow.terms import VOCABULARIES

INVENTED = "invented"


def invent(chance: Chance) -> Gesture:
    match chance.weighted({"line": 1.2, "corners": 3, "curve": 2, "to and fro": 1, "turned": 4}):
        case "line":
            return Gesture(INVENTED, (turned(np.array([[0, 0], [1, 0]]), chance.uniform(0, 360)),), straight=True)
        case "corners":
            points = chance.normal(size=(chance.integers(3, 7), 2))
        case "curve":
            points = chance.wander(60, 2, 60 / chance.uniform(2, 6))
        case "to and fro":
            count = chance.integers(3, 8)
            points = np.stack([np.arange(count) % 2, np.arange(count) * chance.uniform(0, 0.4)], axis=1)
        case _:
            gesture = chance.pick([each for each in vocabulary(chance.pick(VOCABULARIES)) if not each.straight])
            points = chance.pick(gesture.paths) * (chance.sign(), 1)
    return Gesture(INVENTED, (turned(points, chance.uniform(0, 360)),), size=(0.12, 0.95))


def turned(points: Floats, degrees: float) -> Floats:
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.asarray(points @ np.array([[cos, sin], [-sin, cos]]))
