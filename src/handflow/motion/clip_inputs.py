"""A whole clip becomes the inputs of the papers' networks. Training and running both use this copy."""

import math
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from itertools import pairwise
from typing import Literal

import cv2
import numpy as np
import pydantic

from handflow.arrays import Arrays, Floats, Image
from handflow.motion.changes import Changes, middle
from handflow.motion.flow import DenseFlow, across_edges, tv_l1
from handflow.motion.pictures import grey, small_grey
from handflow.motion.templates import FRAMES_PER_SECOND, LONGEST_SIDE, motion_template
from handflow.terms import TemplateKind
from handflow.video.frame import Frame

# Model files name the inputs they were trained on. Any change to the numbers that `read_clip` gives needs a new name.
CLIP_INPUTS_NAME = "clip-1"
MOST_FRAMES = 400
TV_L1_BOUND = 20 / 227  # In picture sides a step: the flow that is stored as 255.
DIS_PIXELS, DIS_SUBSTEPS, DIS_HALF_SPEED = 64, 3, 0.03
SURVEY_SIZE = (64, 48)
SMALL_TEMPLATE_SIDE = 96
DIRECTED_MOMENTS = 16


class ClipInput(pydantic.BaseModel, frozen=True):
    """One input, as steps x pixels x pixels x channels of uint8. A grey template has one step."""

    kind: Literal["rgb", "dis", "tvl1", "ofmt", "mei", "mhi", "trajectory", "directed"]
    steps: int = pydantic.Field(default=1, ge=1, le=256)
    pixels: int = pydantic.Field(ge=16, le=512)
    # Above 0, it is cut to where and when the motion is, but to no less than this share of the picture's side.
    crop: float = pydantic.Field(default=0, ge=0, le=1)

    @property
    def is_flow(self) -> bool:
        return self.kind in ("dis", "tvl1", "directed")

    @property
    def shape(self) -> tuple[int, int, int, int]:
        return self.steps, self.pixels, self.pixels, 3 if self.kind == "rgb" else 2 if self.is_flow else 1


def read_clip(frames: Iterable[Frame], inputs: Mapping[str, ClipInput], flip: bool) -> Arrays:
    """In the performer's own left and right."""
    reel = _Reel(frames, flip)
    return {name: reel.read(wanted).reshape(wanted.shape) for name, wanted in inputs.items()}


def reduced(image: Image) -> Image:
    """No larger than any input needs."""
    scale = LONGEST_SIDE / max(image.shape)
    size = [max(1, round(side * scale)) for side in image.shape[1::-1]]
    return (
        cv2.resize(image, size, interpolation=cv2.INTER_LINEAR if scale >= 0.5 else cv2.INTER_AREA)
        if scale < 1
        else image
    )


class _Reel:
    def __init__(self, frames: Iterable[Frame], flip: bool) -> None:
        self._pictures: list[Image] = []
        self._times: list[float] = []
        gap = 0.9 / FRAMES_PER_SECOND
        for frame in frames:
            if self._times and frame.seconds - self._times[-1] < gap:
                continue
            picture = reduced(frame.image)
            if self._pictures and picture.shape != self._pictures[0].shape:
                picture = cv2.resize(picture, self._pictures[0].shape[1::-1])
            self._pictures.append(cv2.flip(picture, 1) if flip else picture)
            self._times.append(frame.seconds)
            if len(self._times) > MOST_FRAMES:  # However long the clip, memory stays the same.
                self._pictures, self._times, gap = self._pictures[::2], self._times[::2], 2 * gap
        if len(self._times) == 1:
            self._pictures, self._times = self._pictures * 2, [0, 1]

    def read(self, wanted: ClipInput) -> Image:
        match wanted.kind:
            case "rgb":
                return np.array(self._sampled(wanted.steps, wanted.pixels, wanted.crop))
            case "tvl1":
                pairs = pairwise(map(grey, self._sampled(wanted.steps + 1, wanted.pixels, wanted.crop)))
                with ThreadPoolExecutor() as pool:
                    flows = np.array(list(pool.map(lambda pair: tv_l1(*pair), pairs)))
                return _bytes(flows / (TV_L1_BOUND * wanted.pixels))
            case "dis":
                return np.array([_sized(each, wanted.pixels) for each in _bytes(self._dis(wanted.steps, wanted.crop))])
            case "directed":
                return self._directed(wanted)
            case _:
                # The paper's template is of the whole picture. Flow on every pixel of that is slow.
                frames = (Frame(at, partial(self._cut, n, wanted.crop)) for n, at in enumerate(self._times))
                side = SMALL_TEMPLATE_SIDE if wanted.crop else LONGEST_SIDE
                return _sized(motion_template(frames, TemplateKind(wanted.kind), side), wanted.pixels)

    def _directed(self, wanted: ClipInput) -> Image:
        """Sums of flow that keep its direction. The first stresses the clip's start, and the last its end."""
        flows = self._dis(DIRECTED_MOMENTS, wanted.crop)
        distances = np.abs(np.linspace(0, wanted.steps - 1, len(flows)) - np.arange(wanted.steps)[:, None])
        sums = np.tensordot(np.maximum(0, 1 - distances), flows * np.linalg.norm(flows, axis=-1, keepdims=True), 1)
        scaled = sums / max(float(np.percentile(np.abs(sums), 99)), 0.05)
        return np.array([_sized(each, wanted.pixels) for each in _bytes(scaled)])

    def _dis(self, steps: int, crop: float) -> Floats:
        """From -1 to 1. Less the camera's own motion, and only where something changed."""
        pictures = [grey(each) for each in self._sampled(steps * DIS_SUBSTEPS + 1, DIS_PIXELS, crop)]
        dense, flows = DenseFlow(), np.zeros((steps, DIS_PIXELS, DIS_PIXELS), np.complex64)
        for index, (earlier, later) in enumerate(pairwise(pictures)):
            if (change := cv2.absdiff(earlier, later)).any():
                flow = dense.between(earlier, later)
                flow = across_edges((flow - middle(flow[::4, ::4].reshape(-1, 2))).view(np.complex64)[..., 0], later)
                flows[index // DIS_SUBSTEPS] += flow * np.minimum(cv2.blur(change, (5, 5)) / 6, 1)
        squashed: Floats = (flows / (np.abs(flows) + DIS_HALF_SPEED * DIS_PIXELS))[..., None].view(np.float32)
        return squashed

    def _sampled(self, count: int, pixels: int, crop: float) -> list[Image]:
        """Evenly in time or, when cropping, more closely where more happens."""
        pace = np.diff(self._times) / (self._times[-1] - self._times[0])
        if crop:
            activity = np.sqrt(self._changes.sum(axis=(1, 2)))
            pace = 0.2 * pace + activity / (activity.sum() + 1e-9)
        passed = np.concatenate([[0], np.cumsum(pace)])
        picks = np.abs(passed - np.linspace(0, passed[-1], count)[:, None]).argmin(axis=1).tolist()
        sized = {index: _sized(self._cut(index, crop), pixels) for index in set(picks)}
        return [sized[index] for index in picks]

    def _cut(self, index: int, crop: float) -> Image:
        return self._pictures[index][self._region(crop)] if crop else self._pictures[index]

    @cached_property
    def _changes(self) -> Floats:
        first, *rest = (small_grey(picture, SURVEY_SIZE).astype(np.float32) for picture in self._pictures)
        changes, maps = Changes(first), []
        for picture in rest:
            changes.compare(picture)
            maps.append(np.square(changes.accept(1 / FRAMES_PER_SECOND)[0]))
        return np.array(maps)

    @cached_property
    def _motion(self) -> tuple[Floats, Floats, float]:
        """The picture's size, and the motion's centre and width."""
        size = np.array(self._pictures[0].shape[1::-1])
        moments = cv2.moments(self._changes.sum(axis=0) + np.float32(1e-6))
        centre = (np.array([moments["m10"], moments["m01"]]) / moments["m00"] + 0.5) / SURVEY_SIZE * size
        spread = np.sqrt(np.array([moments["mu20"], moments["mu02"]]) / moments["m00"]) / SURVEY_SIZE * size
        return size, centre, 4.6 * spread.max()

    def _region(self, smallest_share: float) -> tuple[slice, slice]:
        """A square around the motion, as far as the picture allows."""
        size, centre, width = self._motion
        sides = np.minimum(max(width, smallest_share * math.sqrt(size.prod())), size)
        corner = (centre - sides / 2).clip(0, size - sides)
        (left, top), (right, bottom) = corner.astype(int), np.ceil(corner + sides).astype(int)
        return slice(top, bottom), slice(left, right)


def _sized(image: Image, pixels: int) -> Image:
    shrinks = min(image.shape[:2]) > 1.5 * pixels
    return cv2.resize(image, (pixels, pixels), interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR)


def _bytes(shares: Floats) -> Image:
    """From -1 to 1."""
    return np.asarray(np.rint(128 + 127 * shares.clip(-1, 1)), np.uint8)
