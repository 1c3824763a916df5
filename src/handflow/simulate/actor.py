"""A person's pose over time."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from handflow.arrays import Floats
from handflow.simulate.rng import Rng
from handflow.simulate.track import Track

# The columns of a hand's pose, in the torso's own frame.
TIP = slice(0, 3)
ELBOW = slice(3, 6)  # Where the elbow would like to be.
AIM = slice(6, 9)  # Added to the forearm's direction, to give the hand's.
CURL = slice(9, 11)  # Of the index finger, and of the others.
ROLL = 11
HOLDING = 12  # Above a half, there is a cup or a phone in the hand.

# The columns of a body's pose.
PLACE = slice(0, 3)
TURN, BEND, LEAN, HEAD_TURN, HEAD_NOD, HEAD_TILT, MOUTH, CROUCH = range(3, 11)

SHOULDER_METRES = 0.18
_HAND_DRIFT = np.array([0.004] * 3 + [0.01] * 3 + [0.06] * 3 + [0.04, 0.04, 0.07, 0])
_BODY_DRIFT = np.array([0.004, 0.001, 0.004, 0.015, 0.008, 0.006, 0.04, 0.025, 0.02, 0.1, 0])


def hand_pose(
    side: int,
    tip: ArrayLike,
    aim: ArrayLike = (0, 0, 0),
    curl: ArrayLike = (0.3, 0.3),
    roll: float = 0,
    holding: bool = False,
) -> Floats:
    """`side` is 1 for the right hand and -1 for the left."""
    return np.hstack([tip, (side * 0.3, 0.35, 0), aim, curl, roll, holding]).astype(float)


@dataclass
class Actor:
    body: Track
    hands: dict[int, Track]
    rests: dict[int, Floats]
    side: int  # The hand that they prefer.
    seated: bool
    pose: Floats = field(init=False)  # The body's first pose, which small movements come back to.

    def __post_init__(self) -> None:
        self.pose = self.body.last

    @classmethod
    def at_rest(cls, rng: Rng, seated: bool, place: ArrayLike = (0, 0, 0)) -> Actor:
        if seated or rng.odds(0.15):
            out, down, ahead = rng.uniform((0.02, 0.35, 0.2), (0.3, 0.62, 0.4))
        else:
            out, down, ahead = rng.uniform((0.2, 0.68, 0), (0.3, 0.76, 0.12))
        rests = {
            side: hand_pose(side, rng.normal((side * out, down, ahead), 0.02), roll=rng.uniform(0, 1.5))
            for side in (1, -1)
        }
        body = np.hstack([place, rng.normal(0, (0.15, 0.04, 0.025, 0.15, 0.1, 0.06)), 0, 0])
        hands = {side: Track(rest) for side, rest in rests.items()}
        return cls(Track(body), hands, rests, 1 if rng.odds(0.6) else -1, seated)

    @property
    def tracks(self) -> list[Track]:
        return [self.body, *self.hands.values()]

    def gather(self) -> float:
        """Bring every track to the same moment, and return it."""
        now = max(track.now for track in self.tracks)
        for track in self.tracks:
            track.now = now
        return now

    def reach(self, side: int, pose: Floats, seconds: float, rng: Rng, aside: bool = False) -> None:
        """Arms turn about joints, so a long way up or down swings outwards or forwards."""
        hand = self.hands[side]
        climb = abs(pose[1] - hand.last[1])
        outwards = rng.uniform(0.15, 0.5) if aside or (climb > 0.6 and rng.odds(0.45)) else rng.normal(0, 0.09)
        bow = np.zeros_like(pose)
        bow[TIP] = np.array([side * outwards, 0, rng.uniform(0, 0.2)]) * climb + rng.normal(0, 0.01, 3)
        hand.move(pose, seconds, bow)

    def lower(self, side: int, rng: Rng) -> None:
        self.reach(side, self.rests[side], rng.uniform(0.55, 1.3), rng)

    def finish(self, seconds: float, rng: Rng, steady: bool) -> None:
        restlessness = rng.uniform(2.5, 8) if not steady and rng.odds(0.14) else rng.scale(0.15, 2.2)
        self.body.finish(seconds, rng, _BODY_DRIFT * restlessness)
        for hand in self.hands.values():
            hand.finish(seconds, rng, _HAND_DRIFT * rng.scale(0.4, 1.6) * min(restlessness, 2) ** 0.5)
