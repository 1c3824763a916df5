"""Frames become the network's inputs. Training and running both use this copy."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from handflow.arrays import Floats, Image, Int8s
from handflow.motion.changes import Changes, middle
from handflow.motion.flow import DenseFlow, across_edges
from handflow.motion.pictures import small_grey, working_size
from handflow.motion.window import Box, MotionWindow

# Model files name the inputs they were trained on. Any change to the numbers that `read` gives needs a new name.
INPUTS_NAME = "window-flow-3"

CELLS = 32
MAP_NAMES = ("flow_x", "flow_y", "change", "history", "foreground")
# The window's centre and size, in shares of the picture from its middle; the step's seconds; the camera's velocity;
# the window's longer side, in mean sides of the picture; and half the logarithm of the picture's aspect ratio.
CONTEXT_NAMES = ("centre_x", "centre_y", "width", "height", "elapsed", "camera_x", "camera_y", "side", "aspect")
SHORTEST_STEP_SECONDS = 0.049
CREEPING_STEP_SECONDS = 0.075  # So that a slow hand loses at most every other frame, and only from a quick camera.
LONGEST_STEP_SECONDS = 0.19
RESTING_STEP_SECONDS, REST_SECONDS = 0.59, 1.5  # Once nothing has moved for REST_SECONDS.
GAP_SECONDS = 1.0  # After this long without a frame, what has changed in the picture is not a movement.
FREEZE_STEPS, FREEZE_SECONDS = 3, 0.2
HALF_SPEED = 0.45  # In window sides a second: the speed that is squashed to a half.
STILL_CHANGE = 0.5  # Summed over the picture.
REPEAT_SHARE = 0.12  # Of the last step's change. Compression leaves a repeated frame a little different.
STRAY_SHARE = 0.05  # Of the last step's change: how many pixels may move further than a cell in a frame that is let go.

# The top and sides of the window are mostly scenery. If many of their cells change, the camera may have moved.
_OUTSKIRTS = np.pad(np.zeros((CELLS - 6, CELLS - 12), bool), ((6, 0), (6, 6)), constant_values=True)
SHAKEN_CELLS = 60


@dataclass(frozen=True, slots=True)
class Motion:
    """One step's input, in the performer's own left and right."""

    maps: Int8s  # CELLS x CELLS x MAP_NAMES, of the window alone
    context: Floats  # CONTEXT_NAMES
    seconds: float


def squash_velocity(velocity: Floats) -> Floats:
    """x + iy in window sides a second, mapped into the unit disc, so that slow and fast hands both register."""
    squashed: Floats = velocity * (1 / (np.abs(velocity) + HALF_SPEED))
    return squashed


def _averaged(image: Floats) -> Floats:
    return cv2.resize(cv2.resize(image, (2 * CELLS, 2 * CELLS)), (CELLS, CELLS))


def _halved(image: Floats) -> Floats:
    return cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


class MotionReader:
    """Takes frames at any rate and gives up to 20 steps a second, each of which says how long it lasted.

    A frame in which little or nothing has moved makes no step until one is overdue. So a slow hand, or a camera that
    repeats frames, looks like a slower camera, and a still scene costs little.
    """

    def __init__(self, flip: bool = False) -> None:
        self._flip = flip
        # A larger patch holds both the hand and what is behind it, and stripes there turn the hand's flow aside.
        self._flow = DenseFlow(patch=4, stride=3, iterations=12, keeps_brightness=True)
        self._seconds = self._compared_at = -math.inf  # Of the last step, and of the last frame that was looked at.
        self._cell = 1  # In pixels of a halved picture.
        self._picture: Image = np.empty((0, 0), np.uint8)

    def wants(self, seconds: float) -> bool:
        return seconds - self._compared_at >= SHORTEST_STEP_SECONDS

    def read(self, image: Image, seconds: float) -> Motion | None:
        """`image` is RGB or grey, uint8."""
        if not self.wants(seconds):
            return None
        picture = small_grey(image, working_size(image.shape[1] / image.shape[0]))
        return self._step(cv2.flip(picture, 1) if self._flip else picture, float(seconds))

    def freeze(self, steps: int = FREEZE_STEPS) -> list[Motion]:
        """The steps of holding the last frame for a moment, which tell the network that a clip is over."""
        held = (
            self._step(self._picture, self._seconds + FREEZE_SECONDS, due=True)
            for _ in range(steps if self._picture.size else 0)
        )
        return [step for step in held if step]

    def _step(self, picture: Image, seconds: float, due: bool = False) -> Motion | None:
        elapsed, gap, self._compared_at = seconds - self._seconds, seconds - self._compared_at, seconds
        motion = None
        if picture.shape != self._picture.shape or gap >= GAP_SECONDS:
            half = _halved(picture.astype(np.float32))
            self._changes, self._window = Changes(half), MotionWindow(half.shape[1], half.shape[0])
            self._changed, self._moved_at = 0.0, seconds
        elif elapsed < CREEPING_STEP_SECONDS and self._creeps_to(picture):
            return None
        else:
            change = self._changes.compare(_halved(picture.astype(np.float32)))
            changed = cv2.sumElems(change)[0]
            patience = RESTING_STEP_SECONDS if self._seconds - self._moved_at > REST_SECONDS else LONGEST_STEP_SECONDS
            if elapsed < patience and changed < max(STILL_CHANGE, REPEAT_SHARE * self._changed) and not due:
                return None
            self._changed, self._moved_at = changed, seconds if changed >= STILL_CHANGE else self._moved_at
            motion = Motion(*self._look(picture, change, min(elapsed, 0.25)), seconds)
        self._picture, self._seconds = picture, seconds
        return motion

    def _creeps_to(self, picture: Image) -> bool:
        """Whether next to nothing has moved further than a cell since the last step."""
        if self._changed < STILL_CHANGE:  # The first frame of a movement is always a step.
            return False
        return self._changes.strays(_halved(self._picture), _halved(picture), self._cell) < STRAY_SHARE * self._changed

    def _look(self, picture: Image, change: Floats, elapsed: float) -> tuple[Int8s, Floats]:
        box = self._window.follow(change, elapsed)
        flow, camera = self._flows(picture, box, change)
        layers = _averaged(cv2.merge([box.cut(layer) for layer in self._changes.accept(elapsed)]))
        # On a plain wall DIS spreads the hand's flow everywhere, so flow counts only where something changed.
        trust = np.minimum(cv2.blur(layers[..., 0], (3, 3)) * 12, 1)
        side = max(box.width, box.height)
        self._cell = max(1, round(side / CELLS))
        per_pixel = 1 / (side * elapsed)
        velocity = squash_velocity(flow * per_pixel) * trust
        maps = np.rint(127 * cv2.merge([velocity.real, velocity.imag, layers])).astype(np.int8)
        height, width = change.shape
        centre = (box.left + box.width / 2) / width - 0.5, (box.top + box.height / 2) / height - 0.5
        sway = squash_velocity(np.array(camera * per_pixel))
        scale = side / math.sqrt(width * height), math.log(width / height) / 2
        context = *centre, box.width / width, box.height / height, elapsed, sway.real, sway.imag, *scale
        return maps, np.array(context, np.float32)

    def _flows(self, picture: Image, box: Box, change: Floats) -> tuple[Floats, complex]:
        """Of each cell, less the camera's own; and the camera's. They are x + iy, in pixels of `change`."""
        if self._changed < STILL_CHANGE / 4:
            return np.zeros((CELLS, CELLS), np.complex64), 0
        earlier, later = (_averaged(box.cut(each, 2)) for each in (self._picture, picture))
        in_cells = self._flow.between(earlier, later).view(np.complex64)[..., 0]
        cell = box.width / CELLS, box.height / CELLS
        flow = in_cells.real * cell[0] + in_cells.imag * np.complex64(1j * cell[1])
        shaken = _OUTSKIRTS & (cv2.resize(box.cut(change), (CELLS, CELLS)) > 0)
        if np.count_nonzero(shaken) > SHAKEN_CELLS:
            scenery = across_edges(in_cells, later, 5)[shaken]
            camera = complex(middle(scenery.real) * cell[0], middle(scenery.imag) * cell[1])
            if self._changes.undo_shift(camera):
                return flow - camera, camera
        return flow, 0
