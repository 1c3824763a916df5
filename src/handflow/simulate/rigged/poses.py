"""Hand shapes that are shown to the camera, and others that look like them."""

from dataclasses import dataclass

import numpy as np

from handflow.arrays import Floats, unit
from handflow.simulate.actor import CURL, ELBOW, hand_pose
from handflow.simulate.camera import Shot
from handflow.simulate.rigged.scene import RiggedScene
from handflow.simulate.rigged.skeleton import HandShape
from handflow.simulate.rigged.staging import RiggedStage
from handflow.simulate.rigged.swipes import AHEAD, STIFFNESS, UP
from handflow.simulate.rng import Rng
from handflow.terms import NONE, POSES

# The range of each finger's curl, by letter.
_CURLS = {
    "o": (-0.05, 0.12),
    "t": (-0.05, 0.42),
    "h": (0.25, 0.6),
    "p": (0.45, 0.62),
    "m": (0.62, 0.78),
    "x": (0.78, 1),
    "f": (0.6, 1),
}
_SHAPES = {
    "open_palm": "toooo",
    "fist": "fxxxx",
    "thumb_up": "oxxxx",
    "thumb_down": "oxxxx",
    "victory": "xooxx",
    "point": "foxxx",
    "ok": "mpooo",
    "love_you": "ooxxo",
    "call": "oxxxo",
}
_UNKNOWN = [
    "xoooo",
    "xooox",
    "xooox",
    "xooox",
    "oooxx",
    "oooxx",
    "xoxxo",
    "xxxxo",
    "fxoxx",
    "thhhh",
    "thhhh",
    "mpppp",
    "mpxxx",
    "tohhh",
]


@dataclass(frozen=True)
class _Sequence(HandShape):
    """The actor's first curl is the number of a row, which holds five curls and a spread."""

    rows: Floats

    def fingers(self, two_curls: Floats) -> tuple[Floats, Floats]:
        rows = self.rows[np.clip(two_curls[:, 0].round().astype(int), 0, len(self.rows) - 1)]
        return rows[:, :5], rows[:, 5]


def poses_scene(count: int, rng: Rng) -> tuple[RiggedScene, list[str]]:
    """The acting hand shows the first label at one second, the next at two, and so on."""
    stage = RiggedStage(rng.weighted({Shot.CLOSE: 2, Shot.MEDIUM: 4, Shot.FAR: 1}), rng)
    side, rows = stage.actor.side, []
    labels = [NONE if rng.odds(0.28) else rng.pick(POSES) for _ in range(count)]
    for row, label in enumerate(labels):
        curls = [rng.uniform(*_CURLS[letter]) for letter in _SHAPES.get(label) or rng.pick(_UNKNOWN)]
        is_spread = label == "victory" or (label == NONE and rng.odds(0.4))
        rows.append([*curls, rng.uniform(0.9, 2.4) if is_spread else rng.uniform(0, 1.16) ** 2])
        aim, roll = _held(label, side, rng)
        tip = *rng.normal((side * 0.2, -0.05), (0.12, 0.14)), min(rng.uniform(0.2, 0.42), stage.distance - 0.2)
        if label == "call" and rng.odds(0.3):  # At the ear.
            tip = side * rng.uniform(0.06, 0.14), rng.uniform(-0.22, -0.14), rng.uniform(0.12, 0.2)
        pose = hand_pose(side, tip, STIFFNESS * aim, roll=roll)
        pose[CURL], pose[ELBOW] = row, (side * rng.uniform(0.2, 0.55), rng.uniform(0.15, 0.45), 0.1)
        if label == "thumb_down":
            pose[ELBOW] = side * 0.6, rng.uniform(-0.15, 0.25), 0.1
        stage.actor.hands[side].move(pose, 0.7)
        stage.actor.hands[side].wait(0.3 + 0.1 * (row == 0))
    usual = HandShape.any(rng)
    shape = _Sequence(usual.leading, usual.offsets, 0, usual.knuckle_bias, usual.palm_metres, np.array(rows))
    return stage.rigged(0.05, shape), labels


def _held(label: str, side: int, rng: Rng) -> tuple[Floats, float]:
    """Where the hand points, and its roll."""
    inwards = np.array([-side, 0, 0])
    level = unit(inwards * rng.uniform(-0.3, 1.6) + AHEAD * rng.uniform(0.05, 1))
    match label:
        case "thumb_up":
            return unit(level + UP * rng.normal(0.25, 0.3)), rng.normal(1.57, 0.25)
        case "thumb_down":
            return unit(level + UP * rng.normal(-0.1, 0.3)), rng.normal(-1.5, 0.3)
        case "call" if rng.odds(0.75):
            across = inwards + AHEAD * rng.normal(0.2, 0.35)
            return unit(across + UP * rng.uniform(-0.3, 1.3)), rng.normal(1.7, 0.45)
    upright = unit(UP + inwards * rng.normal(0.05, 0.27) + AHEAD * rng.normal(0.2, 0.28))
    if label == NONE and rng.odds(0.3):
        return unit(rng.normal(0, 1, 3) + AHEAD), rng.normal(0.8, 1)
    if label in ("victory", "point", "call", "love_you", "fist", NONE) and rng.odds(0.2):  # The back is shown.
        return upright, rng.normal(2.8, 0.35)
    return upright, rng.normal(*{"ok": (0.65, 0.4), "open_palm": (0.05, 0.33)}.get(label, (0.2, 0.45)))


def is_legible(label: str, landmarks: Floats) -> bool:
    """A straight finger that points at the camera cannot be told from a bent one."""
    fingers = landmarks[4::4] - landmarks[1::4]
    seen = np.linalg.norm(fingers[:, :2], axis=1) / np.linalg.norm(fingers, axis=1)
    return all(share > 0.7 for share, curl in zip(seen, _SHAPES.get(label, "xxxxx"), strict=True) if curl == "o")


def pose_of(landmarks: Floats) -> str | None:
    """From 21 x 3 landmarks with y down. None where the shape is too near a pose's to say."""
    points = (landmarks - landmarks[0]) / np.linalg.norm(landmarks[9] - landmarks[0])
    reach = np.linalg.norm(points[8::4], axis=1) / np.linalg.norm(points[5::4], axis=1)
    fingers = "".join("o" if each > 1.55 else "x" if each < 1.15 else "?" for each in reach)
    apart = np.linalg.norm(points[:, None] - points, axis=-1)
    out, tucked = apart[4, 10] > 0.7 and apart[4, 17] > 1, apart[4, 13] < 0.6 or apart[4, 10] < 0.35
    upright, lowered = -points[9, 1] > 0.75, -points[9, 1] < 0.3
    if fingers[1:] == "ooo" and apart[4, 8] < 0.3:
        return "ok" if upright else None
    if fingers == "xxxx" and out:
        rise = -unit(points[4] - points[2])[1]
        return "thumb_up" if rise > 0.8 else "thumb_down" if rise < -0.75 else None if abs(rise) > 0.4 else NONE
    if fingers == "xxxo":
        return "call" if out else NONE if tucked else None
    if lowered:
        return None if fingers.startswith("xxx") and not tucked else NONE
    shown = {
        "oooo": "open_palm"
        if apart[4, 17] > 0.85 and abs(points[5, 0] - points[17, 0]) > 0.4
        else NONE
        if apart[4, 17] < 0.5
        else None,
        "xxxx": "fist" if tucked else None,
        "oxxx": "point" if tucked else None,
        "ooxx": "victory" if tucked and apart[8, 12] > 0.4 else NONE if out else None,
        "oxxo": "love_you" if out else NONE if tucked else None,
        "xooo": None,
    }
    if fingers in shown:
        return shown[fingers] if upright else None
    return NONE if fingers.count("?") in (0, 4) else None
