"""An actor's pose becomes the joints of a body and of each finger. Directions are as in `simulate.camera`."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from handflow.arrays import Floats, unit
from handflow.simulate import actor as columns
from handflow.simulate.actor import Actor
from handflow.simulate.figure import HIPS, NECK, Posture
from handflow.simulate.rng import Rng

SIDES = (1, -1)
# A hand's 21 landmarks are in the usual order: the wrist, then four along each finger, from the thumb.
WRIST, INDEX_KNUCKLE, INDEX_TIP, MIDDLE_KNUCKLE, LITTLE_KNUCKLE = 0, 5, 8, 9, 17
PALM = [0, 5, 9, 13, 17]  # Their mean is the palm's centre.
# In palm lengths: towards the thumb, along the hand, and out of the palm.
_KNUCKLES = np.array([(0.24, 0.37, 0.06), (0.25, 1.0, 0.04), (0, 1, 0), (-0.19, 0.94, 0), (-0.37, 0.85, 0.04)])
_PHALANGES = np.array([(30, 35, 27), (29, 24, 24), (34, 27, 24), (31, 25, 25), (22, 17, 20)]) / 100
_FAN = np.array([0.24, -0.04, -0.26, -0.55])  # Radians of each finger from the hand's axis, when fully spread.
_FIST = np.radians([88, 100, 62])
# Where the thumb's three bones point as it curls: out, beside the palm, meeting the index finger, across a fist.
_THUMB_CURLS = (0.0, 0.4, 0.7, 1.0)
_THUMB = np.array(
    [
        [(0.88, 0.42, 0.15), (0.92, 0.38, 0.05), (0.98, 0.1, -0.12)],
        [(0.6, 0.75, 0.25), (0.22, 0.96, 0.12), (0.1, 1.0, 0.0)],
        [(0.5, 0.62, 0.6), (0.0, 0.75, 0.62), (-0.25, 0.8, 0.4)],
        [(0.3, 0.68, 0.66), (-0.35, 0.6, 0.7), (-0.92, 0.35, 0.1)],
    ]
)


@dataclass(frozen=True)
class HandShape:
    """How one hand follows an actor's two curls, which are for the leading fingers and for the rest."""

    leading: tuple[bool, ...]  # From the thumb to the little finger.
    offsets: Floats  # Added to each finger's curl.
    spread: float
    knuckle_bias: float  # Above 0 the fingers bend most at the knuckle, and below it they claw.
    palm_metres: float

    @classmethod
    def any(cls, rng: Rng) -> HandShape:
        usual = {(0, 1, 0, 0, 0): 5, (0, 1, 1, 0, 0): 2, (1, 0, 0, 0, 0): 1, (1, 1, 0, 0, 0): 0.7}
        leading = rng.weighted(usual) if rng.odds(0.8) else rng.integers(2, size=5)
        offsets = rng.normal(0, 0.04, 5) + np.array([rng.uniform(0, 0.45), 0, 0, 0, 0])
        spread, bias = rng.uniform(0, 1.1) ** 2, rng.normal(0, 0.3)
        return cls(tuple(map(bool, leading)), offsets, spread, bias, rng.uniform(0.088, 0.112))

    def fingers(self, two_curls: Floats) -> tuple[Floats, Floats]:
        """At each time, the five curls and the spread."""
        curls = np.clip(two_curls[:, np.where(self.leading, 0, 1)] + self.offsets, -0.05, 1)
        return curls, np.full(len(curls), self.spread)


class Arm:
    """At several times. `axes` are the hand's: towards the thumb, along it, and out of the palm."""

    def __init__(self, posture: Posture, side: int, shape: HandShape) -> None:
        shoulder, elbow, wrist, aim, pose = posture.joints(side)
        self.shoulder, self.elbow, self.wrist = (posture.in_world(joint) for joint in (shoulder, elbow, wrist))
        self.axes = hand_axes(aim, pose[:, columns.ROLL], side) @ posture.axes
        self.holding = pose[:, columns.HOLDING] > 0.5
        self.shape, (self.curls, spread) = shape, shape.fingers(pose[:, columns.CURL])
        bones, hinges = _fingers(self.curls, spread, shape.knuckle_bias)
        chains = _KNUCKLES[:, None] + np.cumsum(np.pad(bones, ((0, 0), (0, 0), (1, 0), (0, 0))), axis=2)
        in_hand = np.pad(chains.reshape(len(pose), 20, 3), ((0, 0), (1, 0), (0, 0)))
        self.landmarks = shape.palm_metres * in_hand @ self.axes + self.wrist[:, None]
        self.hinges = hinges.reshape(len(pose), 15, 3) @ self.axes


def hand_axes(aim: Floats, roll: Floats, side: int) -> Floats:
    """The hand turns the shortest way from pointing ahead with its palm down. A roll then turns the thumb up."""
    halfway = unit(aim + np.array([0, 0, 1.001]))
    thumb, palm = (rest - 2 * (halfway @ rest)[:, None] * halfway for rest in np.array([(-side, 0, 0), (0, 1, 0)]))
    cos, sin = np.cos(roll)[:, None], np.sin(roll)[:, None]
    return np.stack([thumb * cos - palm * sin, aim, palm * cos + thumb * sin], axis=1)


def _fingers(curls: Floats, spread: Floats, knuckle_bias: float) -> tuple[Floats, Floats]:
    """Each bone as a vector in the hand's axes, and the axis it bends about: times x fingers x bones x 3."""
    four = curls[:, 1:, None]
    bias = knuckle_bias * 2 * four * (1 - four) * np.array([1, -1, -1])
    bend = np.cumsum((four + bias) * _FIST, axis=2)
    fan = np.broadcast_to(_FAN[:, None] * (spread[:, None, None] * (1 - four) - 0.08), bend.shape)
    along = np.stack([np.sin(fan) * np.cos(bend), np.cos(fan) * np.cos(bend), np.sin(bend)], axis=-1)
    hinges = np.stack([np.cos(fan), -np.sin(fan), np.zeros_like(fan)], axis=-1)
    shares = np.stack([np.interp(curls[:, 0], _THUMB_CURLS, each) for each in np.eye(len(_THUMB))], axis=1)
    thumb = unit(np.tensordot(shares, _THUMB, 1))[:, None]
    thumb_hinges = np.broadcast_to(np.array([0.0, -0.5, 1.0]), thumb.shape)
    return np.concatenate([thumb, along], 1) * _PHALANGES[..., None], np.concatenate([thumb_hinges, hinges], 1)


class Skeleton:
    """One person at several times."""

    def __init__(self, actor: Actor, shapes: dict[int, HandShape], times: Floats) -> None:
        self.posture = posture = Posture(actor, times)
        self.arms = {side: Arm(posture, side, shapes[side]) for side in SIDES}
        self.chest = posture.in_world(np.zeros(3))

    @cached_property
    def neck(self) -> Floats:
        return self.posture.in_world(NECK)

    @cached_property
    def head_axes(self) -> Floats:
        return self.posture.head_axes()

    def bones(self) -> tuple[Floats, Floats, Floats]:
        """Where each bone starts and ends, and a direction across it, in the order of `rig.BONES`."""
        posture, head = self.posture, self.head_axes
        hips, ground = posture.in_world(HIPS), posture.ground_axes()
        bones = [
            (hips, hips - HIPS[1] * ground[:, 1], ground[:, 0]),
            (hips, self.chest, posture.axes[:, 0]),
            (self.neck, self.neck - 0.2 * head[:, 1], head[:, 0]),
        ]
        for side, arm in self.arms.items():
            hip, knee, foot = posture.leg(side)
            bones += [(hip, knee, ground[:, 0]), (knee, foot, ground[:, 0])]
            bones += arm_bones(arm.shoulder, arm.elbow, arm.landmarks, arm.axes[:, 0], arm.hinges, side)
        starts, ends, across = (np.stack(each, axis=1) for each in zip(*bones, strict=True))
        return starts, ends, across


def arm_bones(
    shoulder: Floats, elbow: Floats, landmarks: Floats, thumbwards: Floats, hinges: Floats, side: int
) -> list[tuple[Floats, Floats, Floats]]:
    """The forearm is there twice, so that its twist is shared out along it."""
    wrist = landmarks[..., WRIST, :]
    hinge = unit(np.cross(elbow - shoulder, wrist - elbow)) * side
    half_twisted = unit(np.cross(wrist - elbow, hinge)) * -side + 0.5 * hinge + 0.8 * thumbwards
    firsts = [1 + 4 * finger + bone for finger in range(5) for bone in range(3)]
    return [
        (shoulder, elbow, hinge),
        (elbow, wrist, half_twisted),
        (elbow, wrist, thumbwards),
        (wrist, landmarks[..., MIDDLE_KNUCKLE, :], thumbwards),
        *((landmarks[..., i, :], landmarks[..., i + 1, :], hinges[..., n, :]) for n, i in enumerate(firsts)),
    ]


def bone_frames(starts: Floats, ends: Floats, across: Floats) -> Floats:
    """For row vectors, from a bone's own space, where y runs from 0 at its start to 1 at its end: ... x 4 x 4."""
    along = ends - starts
    third = unit(np.cross(across, along))
    frames = np.zeros((*starts.shape[:-1], 4, 4))
    frames[..., :3] = np.stack([unit(np.cross(along, third)), along, third, starts], axis=-2)
    frames[..., 3, 3] = 1
    return frames
