"""Small grey pictures become steps of the motion network."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from handflow.motion import inputs
from handflow.motion.inputs import CELLS, STILL_CHANGE
from handflow.pipeline.changes import Changes, MotionWindow
from handflow.pipeline.flow import across_edges, flow_between
from handflow.pipeline.pictures import blurred, cut, halved, levels, middle, resized, resized_levels, size_of
from handflow.pipeline.tracing.control import Variable, call, input_shape, when
from handflow.pipeline.tracing.memory import Memory
from handflow.pipeline.tracing.tensors import (
    BOOL,
    FAR,
    INT,
    Tensor,
    cast,
    concat,
    joined,
    log,
    maximum,
    minimum,
    node,
    rounded,
    sqrt,
    where,
)


class Reading(NamedTuple):
    event: Tensor
    summary: Tensor
    timing: Tensor
    hand: Tensor
    features: Tensor


class StepSession:
    def __init__(self, memory: Memory, step: bytes, flip: bool) -> None:
        self._step, self._reader = step, MotionReader(memory, flip)
        self._state = memory.kept(0, *input_shape(step, "state"))

    @contextmanager
    def reading(self, small_grey: Callable[[], Tensor]) -> Iterator[Reading]:
        """The block runs on the frames that make a step."""
        with when(self._reader.read(small_grey)):
            outputs = call(self._step, self._reader.maps, self._reader.context, self._state)
            event, summary, timing, hand, state, features = outputs
            self._state.set(state)
            yield Reading(event, summary, timing, hand, features)


class MotionReader:
    def __init__(self, memory: Memory, flip: bool) -> None:
        self._flip, self._changes, self._window = flip, Changes(memory), MotionWindow(memory)
        self._stepped_at, self._compared_at, self._moved_at = memory.moment(), memory.moment(), memory.moment()
        self._changed, self._cell, self._picture = memory.kept(0), memory.kept(1), memory.picture("grey")
        self.maps = memory.stage("maps", CELLS, CELLS, len(inputs.MAP_NAMES))
        self.context = memory.stage("context", len(inputs.CONTEXT_NAMES))

    def read(self, small_grey: Callable[[], Tensor]) -> Tensor:
        """Whether this frame makes a step."""
        steps, gap, elapsed = Variable(False, BOOL), -self._compared_at, -self._stepped_at
        with when(gap >= inputs.SHORTEST_STEP_SECONDS):
            picture = _mirrored(small_grey()) if self._flip else small_grey()
            half, creeps = halved(picture), Variable(False, BOOL)
            restarts = abs(picture.shape - self._picture.shape).any() | (gap >= inputs.GAP_SECONDS)
            self._compared_at.set(0)
            with when(restarts):
                self._changes.restart(half)
                self._window.restart()
                self._changed.set(0)
                self._moved_at.set(0)
            with when((elapsed < inputs.CREEPING_STEP_SECONDS) & (self._changed >= STILL_CHANGE)):
                strays = self._changes.strays(levels(halved(self._picture)), levels(half), self._cell)
                creeps.set(strays < inputs.STRAY_SHARE * self._changed)
            with when(~restarts & ~creeps):
                change = self._changes.compare(half)
                changed, is_resting = change.sum(), self._stepped_at - self._moved_at > inputs.REST_SECONDS
                is_due = elapsed >= where(is_resting, inputs.RESTING_STEP_SECONDS, inputs.LONGEST_STEP_SECONDS)
                steps.set(is_due | (changed >= maximum(STILL_CHANGE, inputs.REPEAT_SHARE * self._changed)))
                with when(steps):
                    self._changed.set(changed)
                    self._moved_at.set(0, changed >= STILL_CHANGE)
                    self._look(picture, change, minimum(elapsed, 0.25))
            with when(restarts | steps):
                self._picture.set(picture)
                self._stepped_at.set(0)
        return steps

    def _look(self, picture: Tensor, change: Tensor, elapsed: Tensor) -> None:
        corner, size = self._window.follow(change, elapsed)
        flow, camera = self._flows(picture, corner, size, change)
        layers = _averaged(cut(self._changes.accept(elapsed), corner, size), resized)
        trust = minimum(blurred(layers[:, :1], 3) * 12, 1)
        side, whole = size.max(), size_of(change)
        self._cell.set(maximum(1, rounded(side / CELLS)))
        velocity = _squashed(flow[0] / (side * elapsed)) * trust
        self.maps.set(rounded(127 * concat(velocity, layers, axis=1))[0].transpose(1, 2, 0))
        place, sway = (corner + size / 2) / whole - 0.5, _squashed(camera / (side * elapsed))
        scale = side / sqrt(whole[0] * whole[1]), log(whole[0] / whole[1]) / 2
        self.context.set(joined(place, size / whole, elapsed, sway, *scale))

    def _flows(self, picture: Tensor, corner: Tensor, size: Tensor, change: Tensor) -> tuple[Tensor, Tensor]:
        flow, camera = Variable(np.zeros((1, 2, CELLS, CELLS))), Variable([0, 0])
        with when(self._changed >= STILL_CHANGE / 4):
            both = cut(concat(self._picture, picture, axis=1), 2 * corner, 2 * size)
            both = levels(_averaged(both, resized_levels))
            earlier, later = both[:, :1], both[:, 1:]
            in_cells, cell = flow_between(earlier, later), size / CELLS
            shaken = (resized(cut(change, corner, size), [CELLS, CELLS]) > 0) & inputs._OUTSKIRTS
            with when((count := shaken.sum()) > inputs.SHAKEN_CELLS):
                scenery = where(shaken, across_edges(in_cells, later, 5), FAR).reshape(2, -1)
                shift = joined(middle(scenery[0], count), middle(scenery[1], count)) * cell
                camera.set(shift, self._changes.undo_shift(shift))
            flow.set(in_cells * cell[:, None, None] - camera[:, None, None])
        return flow, camera


def _mirrored(picture: Tensor) -> Tensor:
    return node("Slice", picture, *(cast([each], INT) for each in (-1, -FAR, 3, -1)))


def _averaged(picture: Tensor, resize: Callable[[Tensor, list[int]], Tensor]) -> Tensor:
    return resized(resize(picture, [2 * CELLS, 2 * CELLS]), [CELLS, CELLS])


def _squashed(velocity: Tensor) -> Tensor:
    return velocity / (velocity.length(0) + inputs.HALF_SPEED)
