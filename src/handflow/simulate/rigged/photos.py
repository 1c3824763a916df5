"""The real pictures that scenes are dressed with, and drawn ones for when there are none."""

import json
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from handflow.arrays import Floats, Image
from handflow.simulate.rng import Rng

# Every portrait is aligned to this: left, top, width and height, in metres from the middle of the shoulders.
PORTRAIT_AREA = (-0.2, -0.38, 0.4, 0.48)
PIXELS_A_METRE = 640
EYES_Y, EYES_TO_MOUTH = -0.205, 0.07
BODY_WRISTS = (15, 16)
FOLDERS = ("faces", "hands", "home", "people", "pets", "photos", "rooms", "signing")


@dataclass(frozen=True)
class Portrait:
    rgba: Image

    def colour_at(self, x: float, y: float) -> Floats:
        column, row = _portrait_pixel(x, y)
        colour: Floats = np.median(self.rgba[row - 6 : row + 7, column - 20 : column + 21, :3], axis=(0, 1)) / 255
        return colour


@dataclass(frozen=True)
class Photos:
    """`labels` is the folder that scripts/label_photos.py made from `folder`."""

    folder: Path
    labels: Path

    @cached_property
    def marks(self) -> dict[str, dict[str, Any]]:
        return _marks(self.labels)

    @cache  # noqa: B019 (there is one of these)
    def named(self, kind: str) -> list[str]:
        if kind == "rooms":
            return sorted(f"rooms/{path.name}" for path in (self.folder / kind).glob("*.jpg"))
        return [name for name in self.marks if name.startswith(kind + "/")]

    @cached_property
    def without_hands(self) -> list[str]:
        def shows_hands(marks: dict[str, Any]) -> bool:
            return bool(marks["hands"] or (marks["body"] and max(marks["body"][i][2] for i in BODY_WRISTS) > 0.5))

        return [name for name in self.named("people") + self.named("pets") if not shows_hands(self.marks[name])]

    def read(self, name: str) -> Image:
        return _read((self.labels if name.startswith("home/") else self.folder) / name)

    def portrait(self, rng: Rng) -> Portrait:
        while not self.marks[name := rng.pick(self.named("faces"))]["faces"]:
            pass
        right_eye, left_eye, _, mouth, *_ = np.array(self.marks[name]["faces"][0]) @ (1, 1j)
        eyes = (right_eye + left_eye) / 2
        size = (abs(mouth - eyes) + 1.1 * abs(left_eye - right_eye)) / 2 * rng.uniform(0.92, 1.1)
        turn = EYES_TO_MOUTH * PIXELS_A_METRE / size * abs(left_eye - right_eye) / (left_eye - right_eye)
        shift = complex(*_portrait_pixel(0, EYES_Y)) - turn * eyes
        matrix = np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])
        mask = _read((self.labels / name).with_suffix(".png"))[..., 0]
        shape = _portrait_pixel(PORTRAIT_AREA[0] + PORTRAIT_AREA[2], PORTRAIT_AREA[1] + PORTRAIT_AREA[3])
        rgb = cv2.warpAffine(self.read(name), matrix, shape, borderMode=cv2.BORDER_REPLICATE)
        rgba = np.dstack([rgb, cv2.warpAffine(mask, matrix, shape)])
        return Portrait(np.ascontiguousarray(rgba[:, :: rng.sign()]))

    def scenery(self, rng: Rng) -> Image:
        """A picture with no hand in it."""
        match rng.weighted({"room": 5, "photo": 3, "drawn": 2}):
            case "room":
                panorama = self.read(rng.pick(self.named("rooms")))
                height = int(len(panorama) * rng.uniform(0.25, 0.55))
                top = int((len(panorama) - height) * rng.uniform(0.25, 0.7))
                columns = rng.integers(panorama.shape[1]) + np.arange(int(1.5 * height))
                return panorama[top : top + height].take(columns, axis=1, mode="wrap")
            case "photo":
                return self.read(rng.pick(self.without_hands))
        return clutter(rng)


def any_colour(rng: Rng) -> Floats:
    colour: Floats = np.clip(rng.uniform(0.04, 0.95) * (1 + rng.normal(0, rng.scale(0.03, 0.6), 3)), 0.02, 1)
    return colour


def clutter(rng: Rng) -> Image:
    """A wall with furniture, frames and stripes, some of them the colour of skin."""
    picture = cv2.resize(any_colour(rng) ** 0.6 * rng.uniform(170, 255, (3, 3, 1)), (384, 256)).astype(np.uint8)
    for _ in range(int(rng.scale(1, 90))):
        wooden = np.array([1, 0.74, 0.56]) * rng.uniform(0.3, 1)
        colour = (255 * (wooden if rng.odds(0.25) else any_colour(rng))).tolist()
        corner, size = rng.integers(-20, (384, 256)), np.array([rng.scale(3, 170), rng.scale(3, 170)], int)
        if rng.odds(0.25):
            cv2.ellipse(picture, corner.tolist(), (size // 3).tolist(), rng.uniform(0, 180), 0, 360, colour, -1)
            continue
        for _ in range(rng.integers(3, 12) if size.min() < 10 and rng.odds(0.5) else 1):
            cv2.rectangle(picture, corner.tolist(), (corner + size).tolist(), colour, rng.pick((-1, -1, 2)))
            corner[size.argmin()] += 2 * size.min()
    softened: Image = cv2.GaussianBlur(picture, (0, 0), 0.7)
    return softened


def drawn_portrait(rng: Rng) -> Portrait:
    skin = np.array([235, 180, 150]) * rng.uniform(0.45, 1)
    hair = np.array([90, 62, 40]) * rng.uniform(0.2, 1.2)
    width, height = _portrait_pixel(PORTRAIT_AREA[0] + PORTRAIT_AREA[2], PORTRAIT_AREA[1] + PORTRAIT_AREA[3])
    rgba = np.zeros((height, width, 4), np.uint8)
    features: list[tuple[float, float, float, float, Floats]] = [
        (0, -0.24, 0.085, 0.09, hair),
        (0, -0.185, 0.07, 0.092, skin),
        (0, -0.135, 0.022, 0.005, skin * (0.8, 0.55, 0.6)),
    ]
    for x in (-0.031, 0.031):
        features += [(x, EYES_Y, 0.013, 0.005, skin * 0 + 215), (x, EYES_Y, 0.006, 0.006, hair / 2)]
        features += [(x, EYES_Y - 0.018, 0.018, 0.003, hair)]
    for x, y, across, down, colour in features:
        axes = round(across * PIXELS_A_METRE), round(down * PIXELS_A_METRE)
        cv2.ellipse(rgba, _portrait_pixel(x, y), axes, 0, 0, 360, [*colour.tolist(), 255], -1, cv2.LINE_AA)
    return Portrait(rgba)


def _portrait_pixel(x: float, y: float) -> tuple[int, int]:
    return round((x - PORTRAIT_AREA[0]) * PIXELS_A_METRE), round((y - PORTRAIT_AREA[1]) * PIXELS_A_METRE)


@cache
def _marks(labels: Path) -> dict[str, dict[str, Any]]:
    marks: dict[str, dict[str, Any]] = json.loads((labels / "labels.json").read_bytes())
    return marks


@lru_cache(maxsize=4000)
def _read(path: Path) -> Image:
    picture = cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)
    assert picture is not None, path
    return picture
