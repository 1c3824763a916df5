"""A scene with rigged people, and the truth about their hands."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from handflow.arrays import Floats
from handflow.simulate.actor import Actor
from handflow.simulate.camera import Camera, Shot
from handflow.simulate.performance import Span
from handflow.simulate.rigged.skeleton import PALM, HandShape, Skeleton
from handflow.simulate.rng import Rng


@dataclass(frozen=True)
class Person:
    actor: Actor
    shapes: dict[int, HandShape]

    def at(self, times: Floats) -> Skeleton:
        return Skeleton(self.actor, self.shapes, times)


@dataclass(frozen=True)
class Hands:
    """Every hand, at several times: times x hands x ... Places are in picture heights from the picture's middle."""

    landmarks: Floats  # 21 x 3, where the third is away from the camera, from the palm's centre.
    size: Floats  # The palm's length, however it is turned.
    axes: Floats  # 3 x 3: towards the thumb, along the hand, and out of the palm. z is away from the camera.
    curls: Floats
    elbow: Floats
    neck: Floats
    ahead: Floats  # How far it is in front of the chest, in metres.
    depth: Floats
    busy: Floats  # Whether it holds something, or is at the face.

    @property
    def centre(self) -> Floats:
        centre: Floats = self.landmarks[..., PALM, :2].mean(axis=-2)
        return centre


@dataclass(frozen=True)
class RiggedScene:
    camera: Camera
    people: Sequence[Person]  # The performer is first.
    spans: Sequence[Span]
    seconds: float
    seed: int

    @property
    def first_person(self) -> bool:
        return self.camera.shot is Shot.FIRST_PERSON

    @property
    def away(self) -> int:
        """1 if the camera looks along z, and -1 if it looks back."""
        return 1 if self.first_person else -1

    @property
    def acting_hand(self) -> int:
        return 0 if self.people[0].actor.side == 1 else 1

    def rng(self, purpose: int) -> Rng:
        return Rng(self.seed, purpose)

    def hands(self, skeletons: Sequence[Skeleton]) -> Hands:
        camera, each = self.camera, []
        for skeleton in skeletons:
            face = skeleton.neck + np.array([0, -0.08, 0.08]) @ skeleton.head_axes
            for arm in skeleton.arms.values():
                palm = arm.landmarks[:, PALM].mean(axis=1)
                scale = camera.magnification(palm[:, 2])
                behind = (arm.landmarks[..., 2] - palm[:, 2:]) * self.away * scale[:, None]
                at_face = np.linalg.norm(arm.landmarks - face[:, None], axis=-1).min(axis=1) < 0.09
                each.append(
                    (
                        np.dstack([camera.project(arm.landmarks), behind]),
                        scale * arm.shape.palm_metres,
                        arm.axes * (1, 1, self.away),
                        arm.curls,
                        camera.project(arm.elbow),
                        camera.project(skeleton.neck),
                        ((palm - skeleton.chest) * skeleton.posture.axes[:, 2]).sum(axis=1),
                        (palm[:, 2] - camera.position[2]) * self.away,
                        arm.holding | at_face,
                    )
                )
        return Hands(*(np.stack(field, axis=1) for field in zip(*each, strict=True)))
