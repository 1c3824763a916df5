"""Where the camera stands and what it sees.

The world is in metres from the middle of the performer's shoulders: x to their right, y down, z ahead of them.
Pictures are made in the performer's own left and right; a facing camera's are flipped last of all.
"""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from handflow.arrays import Floats
from handflow.simulate.rng import Rng

NEAREST_METRES = 0.1


class Shot(StrEnum):
    CLOSE = "close"
    MEDIUM = "medium"
    FAR = "far"
    FIRST_PERSON = "first-person"


FACING_SHOTS = (Shot.CLOSE, Shot.MEDIUM, Shot.FAR)
_METRES_IN_VIEW = {Shot.CLOSE: (0.42, 0.8), Shot.MEDIUM: (0.8, 1.6), Shot.FAR: (1.6, 3.6)}


@dataclass(frozen=True)
class Camera:
    shot: Shot
    aspect: float
    focal: float  # In picture heights.
    position: Floats
    shift: Floats  # Of the optical axis in the picture, which stands in for a tilt.

    @classmethod
    def place(cls, shot: Shot, aspect: float, rng: Rng) -> Camera:
        focal = rng.uniform(0.8, 1.35)
        if shot is Shot.FIRST_PERSON:
            position = np.array([rng.normal(0.03, 0.06), rng.uniform(-0.25, 0), rng.uniform(-0.1, 0.1)])
            zoom = rng.uniform(1, 1.5) if rng.odds(0.4) else 1  # A phone held out sees the hand larger.
            return cls(shot, aspect, focal * zoom * min(1, aspect), position, np.zeros(2))
        height = rng.scale(*_METRES_IN_VIEW[shot]) * (1.35 if aspect < 1 else 1)
        middle = np.array(
            [
                rng.uniform(-0.55, 0.55) * max(0.1, height * aspect / 2 - 0.3),
                min(0.55, -0.19 + (height - 0.45) * rng.uniform(0.05, 0.42)) + rng.normal(0, 0.035),
            ]
        )
        distance = height * focal
        off_axis = rng.normal(0, (0.13, 0.18))
        if shot is Shot.FAR and rng.odds(0.33):  # From high on a wall, whoever walks away goes up the picture.
            off_axis[1] = -rng.uniform(0.3, 0.7)
        return cls(shot, aspect, focal, np.array([*(middle + off_axis * distance), distance]), off_axis * focal)

    def magnification(self, z: Floats | float) -> Floats:
        """Picture heights to a metre."""
        depth = (z - self.position[2]) * (1 if self.shot is Shot.FIRST_PERSON else -1)
        magnification: Floats = self.focal / np.maximum(depth, NEAREST_METRES)
        return magnification

    def project(self, points: Floats) -> Floats:
        """To picture heights from the middle of the picture."""
        projected: Floats = (points[..., :2] - self.position[:2]) * self.magnification(points[..., 2:]) + self.shift
        return projected

    def in_view(self, z: float) -> Floats:
        """The top left and bottom right corners of what is seen at this z."""
        corners = np.array([[-self.aspect, -1], [self.aspect, 1]]) / 2
        seen: Floats = (corners - self.shift) / self.magnification(z) + self.position[:2]
        return seen
