"""What a real camera does to a picture: shake, exposure, focus, noise, uneven frame times, black bars."""

import cmath
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from handflow.arrays import Floats, Image
from handflow.simulate.rng import Rng


@dataclass(frozen=True)
class Sensor:
    frames_per_second: float = 30.0  # Of the stream, repeats included.
    distinct_per_second: float = 30.0
    drop_share: float = 0.0
    exposure_seconds: float = 0.015
    shake: float = 0.0  # In picture heights.
    brightness: float = 1.0
    exposure_drift: float = 0.0
    noise: float = 0.0  # In grey levels.
    defocus: float = 0.0  # In picture heights.
    bars: tuple[float, float] = (0.0, 0.0)  # The share of the width and of the height that is black.
    disturbances: int = 0  # Captions and screens that change by themselves, and knocks.
    roll: complex = 1  # Turns and scales the whole picture, as x + iy. What it uncovers is black.
    cut: float = 0.0  # Before this time, the video is of another scene.
    stall: tuple[float, float] = (0.0, 0.0)  # When the picture freezes, and when it jumps on.
    lamp: tuple[float, float] = (0.0, 1.0)  # When the light changes, and by what factor.

    @classmethod
    def any(cls, rng: Rng, hand_held: bool, frames_per_second: float, aspect: float) -> Sensor:
        slow = rng.odds(0.18)
        distinct = min(frames_per_second, rng.uniform(6, 12)) if slow else frames_per_second
        pillars = max(0.0, 1 - aspect / rng.pick((4 / 3, 16 / 9)))
        return cls(
            frames_per_second=frames_per_second,
            distinct_per_second=distinct,
            drop_share=rng.uniform(0, 0.15) * rng.odds(0.15),
            exposure_seconds=rng.uniform(0.4, 1) / distinct if slow else rng.scale(0.004, 0.06),
            shake=rng.scale(0.0015, 0.025) * hand_held,
            brightness=rng.scale(0.25, 0.7) if rng.odds(0.15) else rng.uniform(0.7, 1.25),
            exposure_drift=rng.scale(0.005, 0.12) * rng.odds(0.4),
            noise=rng.scale(0.3, 5) * rng.odds(0.75),
            defocus=rng.uniform(0.003, 0.009) * rng.odds(0.35),
            bars=(0.0, 0.0) if rng.odds(0.85) else rng.pick([(pillars, 0.0), (pillars, 0.0), (0.0, 0.2)]),
            disturbances=int(rng.integers(1, 5)) * rng.odds(0.22),
            roll=cmath.rect(1.08, rng.normal(0, 0.12)) if rng.odds(0.2) else 1,
        )

    def with_mishap(self, seconds: float, rng: Rng) -> Sensor:
        """Something that changes the whole picture at once, and is no gesture."""
        moment = rng.uniform(0.1, 0.9) * seconds
        match rng.weighted({"cut": 3, "stall": 2, "lamp": 3, "swing": 1.5}):
            case "cut":
                return replace(self, cut=moment)
            case "stall":
                return replace(self, stall=(moment, moment + rng.uniform(0.3, 1.5)))
            case "lamp":
                return replace(self, lamp=(moment, rng.scale(0.02, 0.5) ** rng.sign()))
        return replace(self, shake=rng.scale(0.03, 0.15))

    def schedule(self, seconds: float, rng: Rng) -> tuple[Floats, Floats]:
        """When each frame of the stream is shown, and when its picture was taken."""
        shown = np.arange(max(2, int(seconds * self.frames_per_second) + 1)) / self.frames_per_second
        taken = np.floor(shown * self.distinct_per_second + 1e-6) / self.distinct_per_second
        taken[rng.random(len(taken)) < self.drop_share] = 0
        taken[(shown > self.stall[0]) & (shown < self.stall[1])] = 0
        return shown, np.maximum.accumulate(taken)

    def record(self, pictures: Iterable[Image], times: Floats, offsets: Floats, rng: Rng) -> Iterator[Image]:
        """`offsets` come from `sway`."""
        gains = self.brightness * np.exp(self.exposure_drift * rng.wander(len(times), 1, rng.uniform(4, 20))[:, 0])
        if rng.odds(self.exposure_drift * 2):  # A lamp goes on or off.
            gains[rng.integers(len(gains)) :] *= rng.scale(0.3, 2)
        switched = np.clip((times - self.lamp[0]) / rng.scale(0.02, 0.6), 0, 1)
        gains *= self.lamp[1] ** switched / max(1, self.lamp[1])
        patches = [_Patch(times[-1], rng) for _ in range(self.disturbances)]
        grain = None
        for picture, seconds, gain, (x, y, turn) in zip(pictures, times, gains, offsets, strict=True):
            height, width = picture.shape[:2]
            if x or y:
                matrix = cv2.getRotationMatrix2D((width / 2, height / 2), turn * 40, 1)
                matrix[:, 2] += x * height, y * height
                picture = cv2.warpAffine(picture, matrix, (width, height), borderMode=cv2.BORDER_REFLECT)
            if self.roll != 1:
                matrix = cv2.getRotationMatrix2D(
                    (width / 2, height / 2), -np.angle(self.roll, deg=True), abs(self.roll)
                )
                picture = cv2.warpAffine(picture, matrix, (width, height))
            if seconds < self.cut:
                picture = cv2.flip(~picture if len(times) % 2 else picture, 1)
            if self.defocus:
                picture = cv2.GaussianBlur(picture, (0, 0), self.defocus * height)
            for patch in patches:
                patch.draw(picture, seconds)
            if grain is None:
                grain = _grain(picture.shape, self.noise, rng)
            top, left = rng.integers(32, size=2)
            picture = cv2.addWeighted(picture, gain, grain[top : top + height, left : left + width], 0.125, -16)
            across, down = round(self.bars[0] * width / 2), round(self.bars[1] * height / 2)
            picture[:, :across] = picture[:, width - across :] = picture[:down] = picture[height - down :] = 0
            yield picture

    def sway(self, times: Floats, rng: Rng) -> Floats:
        """The camera's own x, y and roll at these times."""
        count = int(times[-1] * 60) + 1
        path = 1.5 * rng.wander(count, 3, 70) + rng.uniform(0.05, 0.3) * rng.wander(count, 3, 11)
        path *= self.shake
        if self.disturbances and rng.odds(0.4):  # Someone knocks the desk.
            path[rng.integers(count) :] += rng.normal(0, 0.006, 3)
        sway: Floats = path[(times * 60).astype(int)]
        return sway


def _grain(shape: tuple[int, ...], noise: float, rng: Rng) -> Image:
    """In eighths of a grey level, about 128. It is larger than a frame, so each frame can take another part."""
    height, width, coarseness = shape[0] + 32, shape[1] + 32, rng.pick((1, 1, 2, 3))
    grain = rng.standard_normal((height // coarseness, width // coarseness, *shape[2:]), np.float32)
    return cv2.resize((128 + 8 * noise * grain).clip(0, 255).astype(np.uint8), (width, height))


class _Patch:
    """A screen that flickers, or a caption that keeps changing."""

    def __init__(self, seconds: float, rng: Rng) -> None:
        self._corner, self._size = rng.uniform(0, 0.9, 2), np.array([rng.scale(0.015, 0.25) for _ in range(2)])
        self._period = rng.scale(0.08, 3)
        self._caption = rng.odds(0.5)
        self._levels = rng.normal(0, rng.scale(4, 70), int(seconds / self._period) + 1)

    def draw(self, picture: Image, seconds: float) -> None:
        (top, left), (bottom, right) = (np.array([self._corner, self._corner + self._size]) * picture.shape[:2]).astype(
            int
        )
        area = picture[top:bottom, left:right]
        level = self._levels[int(seconds / self._period)]
        if not self._caption:
            area[:] = (area + level).clip(0, 255)
        elif level > 0:
            size = min(0.1, self._size[0]) * len(picture) / 22
            cv2.putText(
                picture, f"{level:.2f}", (left, bottom), cv2.FONT_HERSHEY_SIMPLEX, size, (230, 230, 230), 1, cv2.LINE_AA
            )
