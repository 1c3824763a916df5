"""What is behind the performer."""

import cv2
import numpy as np

from handflow.arrays import Floats, Image
from handflow.simulate.rng import Rng
from handflow.simulate.wardrobe import any_colour


def wall_colour(rng: Rng) -> Floats:
    colour: Floats = any_colour(rng) * 0.6 + rng.uniform(0, 100)
    return colour


def paint_backdrop(width: int, height: int, colour: Floats, rng: Rng) -> Image:
    """A plain wall, a curtain or other stripes, a cluttered room, or something as busy as foliage."""
    kind = rng.weighted({"plain": 2, "stripes": 3, "room": 4.5, "busy": 1.8})
    wall = np.full((height, width, 3), colour, np.float32)
    if kind == "stripes":
        count = int(rng.scale(7, 70))
        shape = (1, count) if rng.odds(0.7) else (count, 1)
        stripes = _stretched(rng.normal(1, rng.scale(0.08, 0.7), shape), width, height)
        turn = cv2.getRotationMatrix2D((width / 2, height / 2), rng.normal(0, 25) * rng.odds(0.3), 1)
        wall *= cv2.warpAffine(stripes, turn, (width, height), borderMode=cv2.BORDER_REFLECT)[..., None]
    picture = wall.clip(0, 255).astype(np.uint8)
    things = {"plain": (0, 3), "stripes": (0, 5), "room": (8, 45), "busy": (60, 120)}[kind]
    for _ in range(rng.integers(*things)):
        _add_thing(picture, rng)
    light = _stretched(rng.normal(1, 0.13, (3, 3)), width, height)
    roughness = rng.scale(0.04, 0.25) if kind == "busy" else rng.scale(0.002, 0.04)
    for cells in (9, 24, 70):
        light *= _stretched(rng.normal(1, roughness, (cells, cells)), width, height)
    lit: Image = (picture * light[..., None]).clip(0, 255).astype(np.uint8)
    return lit


def _stretched(values: Image, width: int, height: int) -> Image:
    return cv2.resize(values.astype(np.float32), (width, height), interpolation=cv2.INTER_CUBIC)


def _add_thing(picture: Image, rng: Rng) -> None:
    height, width = picture.shape[:2]
    centre = rng.uniform(0, width), rng.uniform(0, height)
    size = rng.scale(0.01, 0.55) * height, rng.scale(0.01, 0.55) * height
    angle, colour = rng.normal(0, 3) if rng.odds(0.75) else rng.uniform(0, 180), any_colour(rng).tolist()
    if rng.odds(0.75):
        cv2.fillConvexPoly(picture, cv2.boxPoints((centre, size, angle)).astype(np.int32), colour, cv2.LINE_AA)
    else:
        cv2.ellipse(picture, (centre, size, angle), colour, -1, cv2.LINE_AA)
