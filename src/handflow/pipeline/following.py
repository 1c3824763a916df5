"""Frames become tracks."""

from collections.abc import Iterator
from contextlib import contextmanager

from handflow.motion.inputs import GAP_SECONDS, SHORTEST_STEP_SECONDS
from handflow.pipeline.pictures import halved, levels, planes_of, size_of
from handflow.pipeline.tracing.control import Variable, call, when
from handflow.pipeline.tracing.memory import Memory
from handflow.pipeline.tracing.tensors import BYTE, FAR, Tensor, cast, concat, joined, maximum, minimum, where
from handflow.pipeline.tracks import Tracker, by_slot
from handflow.pipeline.zoom import Activity, framing, seen_through
from handflow.runtime.hands import detections as columns
from handflow.runtime.hands import following
from handflow.runtime.hands.detections import CANDIDATES, COLUMNS, HEIGHT, WIDTH
from handflow.runtime.hands.tracks import STARTING_SCORE


class TrackingSession:
    def __init__(self, memory: Memory, detector: bytes) -> None:
        self.tracker, self.aspect = Tracker(memory), memory.kept(1)
        self._detector, self._checked, self._activity = detector, memory.moment(), Activity(memory)
        self._window, self._last = memory.kept(0, 3), memory.picture("last_picture", 3, BYTE)
        self._detections = memory.stage("detections", CANDIDATES, COLUMNS)

    @contextmanager
    def stepping(self, frame: Tensor) -> Iterator[None]:
        """The block runs on the frames that update the tracks. In it, there are `image` and its smaller `picture`."""
        tracker, gap = self.tracker, -self._checked
        self._checked.set(0, is_checked := gap >= SHORTEST_STEP_SECONDS)
        with when(is_checked & (-tracker.seconds >= tracker.spacing_seconds)):
            self.image, aspect = planes_of(frame), frame.shape[1] / frame.shape[0]
            restarts = (gap > GAP_SECONDS) | (abs(aspect - self.aspect) > 0.02)
            self.aspect.set(aspect, restarts)
            self._window.set(0, restarts)
            tracker.ids.set(0, restarts)
            patience = where(tracker.ids.any(), following.STILL_HAND_SECONDS, following.STILL_SCENE_SECONDS)
            notices = self._activity.notices(self.image, self.aspect, restarts)
            with when(notices | restarts | (-tracker.seconds >= patience)):
                self._activity.keep()
                self.picture, size = Variable(self.image), size_of(self.image)
                with when(size[0] * size[1] > following.WORKING_PIXELS):
                    self.picture.set(levels(halved(self.image)))
                with when(restarts):
                    self._last.set(self.picture)
                self._window.set(framing(*self._box(), self.aspect, self._window))
                self._detections.set(self._detected())
                self._last.set(self.picture)
                tracker.update(self._detections)
                yield

    @property
    def hands(self) -> Tensor:
        """For each slot, the id, x, y and size of its Hand. The id is 0 unless it is reported."""
        tracker = self.tracker
        return by_slot(tracker.ids * tracker.are_reported, self.places, tracker.size)

    @property
    def places(self) -> Tensor:
        return (0.5 + self.tracker.place / joined(self.aspect, 1)).clip(0, 1)

    def _box(self) -> tuple[Tensor, Tensor]:
        tracker, (moves, low, high) = self.tracker, self._activity.box()
        counts = tracker.are_alive & tracker.are_raised & (tracker.confidence > STARTING_SCORE)
        left_out = FAR * ~(counts & (-tracker.seen < following.REACHING_SECONDS))[:, None]
        reach = following.REACH_PALMS * tracker.size[:, None]
        low = minimum(low, (minimum(tracker.place - reach, tracker.neck - reach * [0, 0.5]) + left_out).min(0))
        high = maximum(high, (maximum(tracker.place + reach, tracker.neck) - left_out).max(0))
        return where(moves, low, -FAR), where(moves, high, FAR)

    def _detected(self) -> Tensor:
        pictures = concat(*(seen_through(self._window, each) for each in (self.picture, self._last)))
        (found,) = call(self._detector, cast(pictures, BYTE).transpose(0, 2, 3, 1))
        scale = self._window[2] / HEIGHT
        place = self._window[:2] + (found[:, columns.PLACE] - [WIDTH / 2, HEIGHT / 2]) * scale
        size = found[:, [columns.SIZE]] * scale
        return concat(found[:, : columns.X], place, size, found[:, columns.SIZE + 1 :], axis=1)
