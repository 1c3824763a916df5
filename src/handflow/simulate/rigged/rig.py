"""The bodies' meshes, made from Anny's parametric human and bound to the simulator's skeleton."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from handflow.arrays import Floats, unit
from handflow.files import replacing
from handflow.simulate.actor import SHOULDER_METRES
from handflow.simulate.rigged.skeleton import (
    INDEX_KNUCKLE,
    LITTLE_KNUCKLE,
    MIDDLE_KNUCKLE,
    SIDES,
    WRIST,
    arm_bones,
    bone_frames,
)
from handflow.simulate.rng import Rng

# Each of our bones, as the beginnings of the names of Anny's bones that it stands for.
_LIMBS = [
    ("upperleg",),
    ("lowerleg", "foot", "toe"),
    ("upperarm",),
    ("lowerarm01",),
    ("lowerarm02",),
    ("wrist", "metacarpal"),
    *((f"finger{finger}-{bone}",) for finger in range(1, 6) for bone in range(1, 4)),
]
_TRUNK = [("root", "pelvis", "spine05"), ("spine", "clavicle", "shoulder", "neck01"), ("neck", "head", "eye")]
BONES = [(names, "") for names in _TRUNK] + [(names, suffix) for suffix in (".R", ".L") for names in _LIMBS]
HEAD, CHEST = 2, 1
IS_ARM = np.array([False] * 3 + ([False] * 2 + [True] * 19) * 2)
IS_HAND = np.array([False] * 3 + ([False] * 5 + [True] * 16) * 2)
PALM_METRES = 0.1  # Girths are stored for a hand of this size.
BODIES, TRIANGLES, HAND_DETAIL = 16, 9000, 6


@dataclass(frozen=True)
class Rig:
    """Several bodies that share their triangles and skinning weights."""

    triangles: Floats
    bones: Floats  # vertices x 4
    weights: Floats  # vertices x 4
    # For each vertex: how far down the arm it is (1 at the elbow, 2 at the wrist, 3 on the hand), and how much it is
    # palm, crease and nail.
    marks: Floats
    positions: Floats  # bodies x vertices x 3, at rest, from the middle of the shoulders
    normals: Floats
    unbinding: Floats  # bodies x bones x 4 x 4: from the rest pose into each bone's own space

    @classmethod
    def read(cls, path: Path) -> Rig:
        with np.load(path) as arrays:
            return cls(**arrays)

    def write(self, path: Path) -> None:
        with replacing(path) as draft, draft.open("wb") as file:
            np.savez_compressed(file, **asdict(self))


def build_rig() -> Rig:
    import anny

    model, rng = anny.Anny(topology="notoes"), Rng(0)
    names, triangles = list(model.bone_labels), model.faces.numpy()
    weights = np.zeros((int(triangles.max()) + 1, len(BONES)))
    merged = np.array([_merged(name) for name in names])[model.vertex_bone_indices.numpy()]
    np.add.at(weights, (np.arange(len(weights))[:, None], merged), model.vertex_bone_weights.numpy())
    bodies = []
    for _ in range(BODIES):
        traits = dict(zip(("gender", "muscle", "weight", "proportions"), rng.random(4).tolist(), strict=True))
        bodies.append(_Body(model(phenotype_kwargs=traits | {"age": rng.uniform(0.45, 1)}), names, weights))
    kept, fewer = _decimated(bodies[0].positions, triangles, weights[:, IS_HAND].sum(axis=1))
    bones = np.argsort(-weights[kept], axis=1)[:, :4]
    strongest = np.take_along_axis(weights[kept], bones, axis=1)
    normals = [_normals(body.positions, triangles) for body in bodies]
    return Rig(
        fewer.astype(np.int32),
        bones.astype(np.int32),
        (strongest / strongest.sum(axis=1, keepdims=True)).astype(np.float32),
        _marks(bodies[0], normals[0], weights)[kept].astype(np.float32),
        np.stack([body.positions[kept] for body in bodies]).astype(np.float32),
        np.stack([each[kept] for each in normals]).astype(np.float32),
        np.stack([body.unbinding for body in bodies]).astype(np.float32),
    )


def _merged(name: str) -> int:
    return next(i for i, (starts, suffix) in enumerate(BONES) if name.startswith(starts) and name.endswith(suffix))


class _Body:
    """One of Anny's bodies at rest, in our axes, and scaled to our skeleton's shoulders."""

    def __init__(self, rest: dict[str, Any], names: list[str], weights: Floats) -> None:
        positions, heads = (-rest[key][0].numpy()[:, [0, 2, 1]] for key in ("rest_vertices", "rest_bone_heads"))
        right, left = (heads[names.index(f"upperarm01{suffix}")] for suffix in (".R", ".L"))
        middle, scale = (right + left) / 2 - (0, 0.03, 0), SHOULDER_METRES / right[0]
        self.positions = (positions - middle) * scale
        joints = dict(zip(names, (heads - middle) * scale, strict=True))
        hips, neck, across = joints["upperleg01.R"] * (0, 1, 0), joints["neck01"], np.array([1.0, 0, 0])
        bones = [(hips, np.zeros(3), across), (hips, np.zeros(3), across), (neck, neck - (0, 0.2, 0), across)]
        self.palms = {}
        for side, suffix in zip(SIDES, (".R", ".L"), strict=True):
            hip, knee, foot, shoulder, elbow = (
                joints[name + suffix] for name in ("upperleg01", "lowerleg01", "foot", "upperarm01", "lowerarm01")
            )
            self.landmarks = landmarks = self._landmarks(joints, suffix, weights)
            aim = unit(landmarks[MIDDLE_KNUCKLE] - landmarks[WRIST])
            palm = unit(np.cross(aim, landmarks[INDEX_KNUCKLE] - landmarks[LITTLE_KNUCKLE])) * -side
            thumbwards = np.cross(aim, palm) * side
            self.palms[side], self.axes = palm, np.stack([thumbwards, aim, palm])
            hinges = np.array([palm - 0.5 * aim] * 3 + [thumbwards] * 12)
            bones += [(hip, knee, across), (knee, foot, across)]
            bones += arm_bones(shoulder, elbow, landmarks, thumbwards, hinges, side)
        self.frames = bone_frames(*(np.stack(each) for each in zip(*bones, strict=True)))
        self.unbinding = np.linalg.inv(self.frames)
        girth = PALM_METRES / np.linalg.norm(landmarks[MIDDLE_KNUCKLE] - landmarks[WRIST])
        self.unbinding[IS_HAND] *= np.array([girth, 1, girth, 1])

    def _landmarks(self, joints: dict[str, Floats], suffix: str, weights: Floats) -> Floats:
        """Anny has no joint at a fingertip, so that is the furthest point of the last bone's skin."""
        landmarks = [joints[f"wrist{suffix}"]]
        for finger in range(1, 6):
            landmarks += [joints[f"finger{finger}-{bone}{suffix}"] for bone in (1, 2, 3)]
            skin = self.positions[weights[:, _merged(f"finger{finger}-3{suffix}")] > 0.5]
            landmarks.append(skin[np.argsort(np.linalg.norm(skin - landmarks[-2], axis=1))[-8:]].mean(axis=0))
        return np.array(landmarks)


def _decimated(positions: Floats, triangles: Floats, handness: Floats) -> tuple[Floats, Floats]:
    """The vertices to keep, and their triangles. The hands are enlarged first, so that they keep their detail."""
    import fast_simplification
    from scipy.spatial import KDTree

    enlarged = positions.copy()
    for side in SIDES:
        share = handness * (positions[:, 0] * side > 0)
        arm = positions[share > 0]
        wrist = arm[np.abs(arm[:, 0]).argmin()]
        enlarged += (positions - wrist) * share[:, None] * (HAND_DETAIL - 1)
    points, fewer = fast_simplification.simplify(enlarged, triangles, target_count=TRIANGLES)
    # Neighbouring triangles are drawn together, so that each vertex is skinned once and not six times.
    order = KDTree(points[fewer].mean(axis=1)).indices
    return KDTree(enlarged).query(points)[1], fewer[order]


def _normals(positions: Floats, triangles: Floats) -> Floats:
    first, second, third = positions[triangles].transpose(1, 0, 2)
    sums = np.zeros_like(positions)
    np.add.at(sums, triangles, np.cross(second - first, third - first)[:, None])
    return unit(sums)


def _marks(body: _Body, normals: Floats, weights: Floats) -> Floats:
    homogeneous = np.pad(body.positions, ((0, 0), (0, 1)), constant_values=1)
    along = homogeneous @ body.unbinding[:, :, 1].T  # vertices x bones
    starts = np.array([0] * 3 + ([0, 0, 0, 1, 1] + [0] * 16) * 2)
    down_the_arm = (weights * IS_ARM * np.where(IS_HAND, 3, starts + along.clip(0, 1))).sum(axis=1)
    on_hand = weights[:, IS_HAND].sum(axis=1)
    facing = (normals * np.where(body.positions[:, :1] > 0, body.palms[1], body.palms[-1])).sum(axis=1)
    fingers, tips = (
        np.array([names[0].startswith("finger") and names[0].endswith(end) for names, _ in BONES]) for end in ("", "3")
    )
    crease = (weights * fingers * np.exp(-((along / 0.16) ** 2))).sum(axis=1)
    nail = (weights * tips * (along > 0.45)).sum(axis=1) * (facing < -0.55)
    return np.stack([down_the_arm, on_hand * np.clip(facing * 2 + 0.5, 0, 1), crease, nail], axis=1)
