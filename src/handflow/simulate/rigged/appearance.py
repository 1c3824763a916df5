"""How people and their light look: the values that the shaders take."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from handflow.arrays import Floats, Image, unit
from handflow.simulate.actor import TURN, Actor
from handflow.simulate.rigged.photos import Photos, Portrait, any_colour, clutter, drawn_portrait
from handflow.simulate.rigged.rig import BODIES, IS_ARM, IS_HAND, PALM_METRES
from handflow.simulate.rigged.skeleton import HandShape
from handflow.simulate.rng import Rng

Uniforms = dict[str, Any]
FLAT_HEAD_RADIANS = 0.8  # Turned any further, a flat portrait is seen to be flat.


@dataclass(frozen=True)
class Appearance:
    body: int
    girths: Floats  # Of each bone.
    portrait: Portrait
    cloth: Image
    uniforms: Uniforms

    @classmethod
    def any(cls, actor: Actor, shape: HandShape, seconds: float, photos: Photos | None, rng: Rng) -> Appearance:
        portrait = photos.portrait(rng) if photos else drawn_portrait(rng)
        # Most of the portraits are of light-skinned people.
        tint = np.array([1, 0.94, 0.9]) * rng.uniform(0.4, 0.8) if rng.odds(0.25) else np.ones(3)
        tint *= rng.uniform(0.7, 1.1)
        skin = portrait.colour_at(0, -0.175) * tint * rng.normal(1, 0.025, 3) * rng.uniform(0.85, 1.2)
        skin += (skin.mean() - skin) * rng.uniform(0, 0.5)
        turns = np.abs(actor.body.at(np.linspace(0, seconds, 20))[:, TURN]).max()
        flat_head = bool(photos and turns < FLAT_HEAD_RADIANS and rng.odds(0.7))
        shirt = portrait.colour_at(0.11, 0) * tint if flat_head and rng.odds(0.7) else any_colour(rng)
        uniforms = {
            "skin": skin,
            "palm": skin + (np.array([0.88, 0.66, 0.6]) - skin) * rng.uniform(0, 0.45),
            "hair": portrait.colour_at(0, -0.3) * tint,
            "tint": tint,
            "shirt": skin if rng.odds(0.04) else shirt,
            "trousers": any_colour(rng) * rng.uniform(0.3, 1),
            "glove": (*any_colour(rng), rng.odds(0.06)),
            "neckline": (rng.uniform(0.06, 0.13), rng.scale(0.02, 0.17), rng.pick((0.75, 2, 2, 2))),
            "pattern": (rng.scale(0.7, 8), rng.uniform(0.2, 1) * rng.odds(0.4)),
            "sleeve": rng.pick((0.1, 0.5, 0.5, 0.7, 1.3, 1.8, 1.93, 1.97)) + rng.normal(0, 0.03),
            "bagginess": rng.uniform(0.003, 0.022),
            "watch": 0.04 * rng.odds(0.2),
            "gloss": rng.scale(0.02, 0.25),
            "mottling": rng.uniform(0.02, 0.1),
            "seed": rng.uniform(0, 6),
            "headless": flat_head,
        }
        hands = shape.palm_metres / PALM_METRES * rng.uniform(0.95, 1.35)
        girths = np.where(IS_HAND, hands, np.where(IS_ARM, rng.uniform(0.9, 1.25), 1))
        cloth = photos.scenery(rng) if photos else clutter(rng)
        return cls(int(rng.integers(BODIES)), girths, portrait, cloth, uniforms)


def any_light(towards_camera: int, rng: Rng) -> Uniforms:
    """A key, a fill and the room's own light, which together are about as bright as in the portraits."""
    key, fill = (unit(rng.normal((0, up, 0.7 * towards_camera), (0.7, 0.45, 0.5))) for up in (-0.5, 0))
    strengths = rng.dirichlet((2, 1, 2)) * rng.scale(0.9, 2.3) * (0.35 if rng.odds(0.1) else 1)
    colours = strengths[:, None] * (1 + rng.normal(0, 0.1, (3, 1)) * np.array([1, 0, -1]))
    return {"key": key, "fill": fill} | dict(zip(("key_colour", "fill_colour", "ambient"), colours, strict=True))
