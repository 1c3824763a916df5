"""A network that takes whole clips, run on a window that slides along a video."""

import math
from collections import deque
from collections.abc import Iterable, Mapping
from functools import partial

import numpy as np

from handflow.arrays import Floats
from handflow.motion.changes import Changes
from handflow.motion.clip_inputs import SURVEY_SIZE, ClipInput, read_clip, reduced
from handflow.motion.pictures import small_grey
from handflow.motion.templates import FRAMES_PER_SECOND
from handflow.runtime.graph import Graph
from handflow.runtime.steps import Reading
from handflow.video.frame import Frame

LEAD_SECONDS, PAUSE_SECONDS, SHORTEST_SECONDS = 0.25, 0.45, 0.2
HOP_SHARE = 0.25  # Of the window.
CHANGE_SECONDS = 0.06  # A slow hand shows too little change from one frame to the next.
LEAST_CHANGE = 1.5  # Summed over the picture.


def clip_scores(graph: Graph, inputs: Mapping[str, ClipInput], frames: Iterable[Frame], flip: bool) -> Floats:
    return graph.run(*read_clip(frames, inputs, flip).values())[0]


class WindowSession:
    """The window opens when motion starts. It is judged when the motion pauses, and every so often once it is full."""

    def __init__(self, graph: Graph, inputs: Mapping[str, ClipInput], seconds: float, labels: int, flip: bool) -> None:
        self._graph, self._read, self._seconds = graph, partial(read_clip, inputs=inputs, flip=flip), seconds
        self._nothing = self._summary = np.eye(labels, dtype=np.float32)[0]
        self._frames: deque[Frame] = deque()
        self._changes: Changes | None = None
        self._began: float | None = None
        self._compared = self._moved = self._judged = -math.inf

    def read(self, frame: Frame) -> Reading | None:
        now = frame.seconds
        if self._frames and now - self._frames[-1].seconds < 0.9 / FRAMES_PER_SECOND:
            return None
        self._frames.append(Frame(now, reduced(frame.image).copy().view))
        if self._moves(self._frames[-1]):
            self._began, self._moved = now if self._began is None else self._began, now
        oldest = now - LEAD_SECONDS if self._began is None else now - self._seconds
        while len(self._frames) > 2 and self._frames[0].seconds < oldest:
            self._frames.popleft()
        if self._began is None:
            return self._reading(self._nothing, now)
        if now - self._moved > PAUSE_SECONDS:
            return self._close(now)
        if now - self._began > self._seconds and now - self._judged > HOP_SHARE * self._seconds:
            return self._judge(now)
        return None

    def finish(self) -> list[Reading]:
        return [] if self._began is None else [self._close(self._frames[-1].seconds)]

    def _moves(self, frame: Frame) -> bool:
        if frame.seconds - self._compared < CHANGE_SECONDS:
            return False
        picture, self._compared = small_grey(frame.image, SURVEY_SIZE).astype(np.float32), frame.seconds
        self._changes = self._changes or Changes(picture)
        self._changes.compare(picture)
        return bool(self._changes.accept(CHANGE_SECONDS)[0].sum() > LEAST_CHANGE)

    def _close(self, now: float) -> Reading:
        lasted, self._began = self._moved - (self._began or 0), None
        return self._judge(now) if lasted >= SHORTEST_SECONDS else self._reading(self._nothing, now)

    def _judge(self, now: float) -> Reading:
        self._judged = now
        frames = [frame for frame in self._frames if frame.seconds <= self._moved + LEAD_SECONDS]
        self._summary, *novelty = self._graph.run(*self._read(frames).values())
        # A network without a `none` class names anything, so it also says how unlike its training clips this is.
        unfamiliar = novelty and novelty[0][self._summary.argmax()] > 1
        return self._reading(self._nothing if unfamiliar else self._summary, now)

    def _reading(self, event: Floats, now: float) -> Reading:
        timing = np.array([now - self._frames[0].seconds, min(now - self._moved, PAUSE_SECONDS)])
        return Reading(event, self._summary, timing, np.zeros(3), np.zeros(0), now)
