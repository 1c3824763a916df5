"""An actor's pose becomes capsules, round-ended rods in space, which is all that the renderer draws."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from handflow.arrays import Floats, unit
from handflow.simulate import actor as columns
from handflow.simulate.actor import SHOULDER_METRES, Actor
from handflow.simulate.wardrobe import Look, Rods

HIPS = np.array([0, 0.5, 0])
NECK = np.array([0, -0.08, 0])
UPPER_ARM, FOREARM, HAND, THIGH = 0.29, 0.26, 0.15, 0.45


@dataclass(frozen=True)
class Capsules:
    """In drawing order. A capsule with no radius is hidden."""

    ends: Floats  # times x capsules x 2 x 3
    radii: Floats  # times x capsules
    colours: Floats  # capsules x 3

    @classmethod
    def joined(cls, parts: list[Capsules]) -> Capsules:
        ends, radii = (np.concatenate(each, axis=1) for each in zip(*((p.ends, p.radii) for p in parts), strict=True))
        return cls(ends, radii, np.concatenate([part.colours for part in parts]))


def _rotation(turn: Floats, bend: Floats, lean: Floats) -> Floats:
    """Matrices for row vectors: lean to the right, then bend forwards, then turn to the right."""
    total = np.eye(3)
    for angle, (first, second) in ((lean, (0, 1)), (bend, (2, 1)), (turn, (2, 0))):
        matrix = np.tile(np.eye(3), (len(angle), 1, 1))
        matrix[:, first, first] = matrix[:, second, second] = np.cos(angle)
        matrix[:, first, second], matrix[:, second, first] = np.sin(angle), -np.sin(angle)
        total = total @ matrix
    return total


def _bent(root: Floats, end: Floats, hint: Floats, first: float, second: float) -> tuple[Floats, Floats]:
    """The middle joint and the end of a two-bone limb that gets as near to `end` as it can."""
    along = unit(end - root)
    distance = np.clip(np.linalg.norm(end - root, axis=-1, keepdims=True), 0.08, first + second - 1e-3)
    foot = (distance**2 + first**2 - second**2) / (2 * distance)
    aside = unit((hint - root) - along * ((hint - root) * along).sum(axis=-1, keepdims=True))
    return root + along * foot + aside * np.sqrt(np.maximum(first**2 - foot**2, 0)), root + along * distance


def _rigid(rods: Rods, axes: Floats, origin: Floats) -> Capsules:
    """Rods carried by a moving frame of reference."""
    ends = (rods.ends.reshape(-1, 3) @ axes + origin[:, None]).reshape(len(origin), -1, 2, 3)
    return Capsules(ends, np.tile(rods.radii, (len(origin), 1)), rods.colours)


def _limb(rods: Rods, start: Floats, end: Floats) -> Capsules:
    """Rods whose x is across the limb in metres, and whose y runs from 0 at its start to 1 at its end."""
    across = unit(np.cross(end - start, (0, 0.05, 1)))
    return _rigid(rods, np.stack([across, end - start, np.zeros_like(end)], axis=1), start)


class Posture:
    """An actor's joints at the given times."""

    def __init__(self, actor: Actor, times: Floats) -> None:
        self._actor, self._times = actor, times
        self.pose = pose = actor.body.at(times)
        # Strides follow from the ground covered.
        velocity = (actor.body.at(times + 0.05) - actor.body.at(times - 0.05))[:, [0, 2]] * 10
        walking = np.clip((np.linalg.norm(velocity, axis=1) - 0.15) * 2, 0, 1) * (not actor.seated)
        phase = 5.5 * pose[:, 0] + 4.5 * pose[:, 2]
        self._stride = np.sin(phase) * walking
        self._hips = pose[:, columns.PLACE] + HIPS
        self._hips[:, 1] += pose[:, columns.CROUCH] + 0.018 * walking * np.cos(2 * phase)
        self.axes = _rotation(pose[:, columns.TURN], pose[:, columns.BEND], pose[:, columns.LEAN])
        self.origin = self._hips - HIPS @ self.axes

    def in_world(self, points: ArrayLike) -> Floats:
        world: Floats = (np.asarray(points)[..., None, :] @ self.axes)[:, 0] + self.origin
        return world

    def joints(self, side: int) -> tuple[Floats, Floats, Floats, Floats, Floats]:
        pose = self._actor.hands[side].at(self._times)
        tip = pose[:, columns.TIP].copy()
        tip[:, 2] += 0.18 * side * self._stride
        shoulder = np.array([side * SHOULDER_METRES, 0.03, 0]) + np.clip(tip - (0, 0.2, 0), -0.7, 0.25) * (
            0.04,
            0.06,
            0.1,
        )
        # An arm at full stretch gives up depth first, which keeps the path's shape in the picture.
        spare = (UPPER_ARM + FOREARM + 0.9 * HAND) ** 2 - ((tip - shoulder)[:, :2] ** 2).sum(axis=1)
        tip[:, 2] = np.minimum(tip[:, 2], shoulder[:, 2] + np.sqrt(np.maximum(spare, 0.01)))
        elbow, _ = _bent(shoulder, tip, pose[:, columns.ELBOW], UPPER_ARM, FOREARM + HAND)
        aim = unit(unit(tip - elbow) + pose[:, columns.AIM])
        elbow, wrist = _bent(shoulder, tip - HAND * aim, pose[:, columns.ELBOW], UPPER_ARM, FOREARM)
        return shoulder, elbow, wrist, aim, pose

    def head_axes(self) -> Floats:
        turn, nod, tilt = self.pose[:, [columns.HEAD_TURN, columns.HEAD_NOD, columns.HEAD_TILT]].T
        axes: Floats = _rotation(turn, nod, tilt) @ self.axes
        return axes

    def ground_axes(self) -> Floats:
        zero = np.zeros(len(self._times))
        return _rotation(self.pose[:, columns.TURN], zero, zero)

    def leg(self, side: int) -> tuple[Floats, Floats, Floats]:
        """The hip, the knee and the ankle."""
        right, down, ahead = self.ground_axes().transpose(1, 0, 2)
        hip = self._hips + right * side * 0.09
        foot = hip + ahead * (0.35 * self._actor.seated - 0.3 * side * self._stride[:, None])
        foot[:, 1] = HIPS[1] + (0.47 if self._actor.seated else 0.89)
        return hip, *_bent(hip, foot, hip + ahead - 0.3 * down, THIGH, THIGH)


class Figure(Posture):
    """An actor, dressed, at the given times."""

    def __init__(self, actor: Actor, look: Look, times: Floats) -> None:
        super().__init__(actor, times)
        self._look = look

    def body(self) -> Capsules:
        return Capsules.joined(
            [*self._leg(1), *self._leg(-1), _rigid(self._look.torso, self.axes, self.origin), self._head()]
        )

    def tip(self, side: int) -> Floats:
        """The middle of the hand."""
        _, _, wrist, aim, _ = self.joints(side)
        return self.in_world(wrist + 0.6 * HAND * aim)

    def arm(self, side: int) -> Capsules:
        look = self._look
        shoulder, elbow, wrist, aim, pose = self.joints(side)
        flat = unit(np.cross(aim, (0.02, 0.15, 1))) * side
        roll = pose[:, columns.ROLL, None]
        across = flat * np.cos(roll) + np.cross(aim, flat) * np.sin(roll)
        axes = np.stack([across, aim, np.cross(across, aim) * side], axis=1) @ self.axes
        shoulder, elbow, wrist = (self.in_world(joint) for joint in (shoulder, elbow, wrist))
        held = _rigid(look.held, axes, wrist)
        held.radii[pose[:, columns.HOLDING] < 0.5] = 0
        fingers = self._fingers(np.clip(pose[:, columns.CURL], 0, 1), axes, wrist)
        limbs = [_limb(look.upper_arm, shoulder, elbow), _limb(look.forearm, elbow, wrist)]
        return Capsules.joined([*limbs, held, _rigid(look.palm, axes, wrist), fingers])

    def _fingers(self, curl: Floats, axes: Floats, wrist: Floats) -> Capsules:
        rods = self._look.fingers
        angle = 2.3 * curl[:, [1, 1, 1, 0, 1], None] * np.array([1, 1, 1, 1, 0.5])[:, None]
        knuckles, straight = rods.ends[:, 0], rods.ends[:, 1] - rods.ends[:, 0]
        forwards = np.linalg.norm(straight, axis=1, keepdims=True) * (0, 0, 1)
        tips = knuckles + (straight * np.cos(angle) + forwards * np.sin(angle)) * (1 - 0.2 * angle)
        ends = np.stack([knuckles @ axes, tips @ axes], axis=2) + wrist[:, None, None]
        return Capsules(ends, np.tile(rods.radii, (len(wrist), 1)), rods.colours)

    def _head(self) -> Capsules:
        axes, neck = self.head_axes(), self.in_world(NECK)
        face = _rigid(self._look.face, axes, neck)
        outwards = unit(self._look.face.ends.mean(axis=1) * (1, 0, 1)) @ axes
        face.radii[:] *= np.clip(outwards[..., 2] * 4 + 0.5, 0, 1)
        face.radii[:, -1] *= 1 + np.clip(self.pose[:, columns.MOUTH], 0, 2)
        return Capsules.joined([_rigid(self._look.skull, axes, neck), face])

    def _leg(self, side: int) -> list[Capsules]:
        hip, knee, foot = self.leg(side)
        return [_limb(self._look.leg, hip, knee), _limb(self._look.leg, knee, foot)]
