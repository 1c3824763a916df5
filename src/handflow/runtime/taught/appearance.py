"""Two ways to describe how a hand looked during a stroke, for gestures that their paths do not tell apart."""

import math
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Mapping

import numpy as np

from handflow.arrays import Floats, unit
from handflow.motion.inputs import Motion
from handflow.motion.looks import Looker
from handflow.runtime.graph import Graph
from handflow.runtime.hands.following import TrackingSession
from handflow.runtime.hands.readers import look_at
from handflow.video.frame import Frame

LEAD_SECONDS = 1.0  # Before a stroke, the hand is ready and not yet blurred.
MOST_LOOKS, HAND_LOOK_SECONDS = 64, 0.12


class Describer(ABC):
    def __init__(self, size: int) -> None:
        self._looks: deque[tuple[float, Floats]] = deque(maxlen=MOST_LOOKS)
        self._nothing = np.zeros(size, np.float32)

    @abstractmethod
    def take(self, frame: Frame, motion: Motion) -> None: ...

    def since(self, start: float) -> Floats:
        """A unit vector, or zeros if nothing was seen."""
        return unit(sum((look for seconds, look in self._looks if seconds >= start - LEAD_SECONDS), self._nothing))


class HandDescriber(Describer):
    """The pose classifier's description of the hand that moves most."""

    def __init__(self, detector: Graph, classifier: Graph, mirrored: bool) -> None:
        super().__init__(*classifier.output_shapes["shape"])
        self._follower, self._classifier, self._mirrored = TrackingSession(detector), classifier, mirrored
        self._seconds = -math.inf

    def take(self, frame: Frame, motion: Motion) -> None:
        if frame.seconds - self._seconds < HAND_LOOK_SECONDS or not self._follower.step(frame):
            return
        self._seconds = frame.seconds
        tracks = [each for each in self._follower.tracker.tracks if each.seen == frame.seconds and each.is_raised]
        if track := max(tracks, key=lambda each: each.confidence * (0.3 + each.travel), default=None):
            look = look_at(self._classifier, frame.image, track.place, track.size, self._mirrored)
            self._looks.append((frame.seconds, look.is_hand * unit(look.shape)))


class BackboneDescriber(Describer):
    """An ImageNet network's description of the region that moves, which may hold two hands."""

    def __init__(self, look: Graph, flip: bool) -> None:
        super().__init__(*look.shapes["state"])
        self._look, self._looker = look, Looker(flip)

    def take(self, frame: Frame, motion: Motion) -> None:
        if look := self._looker.look(frame.image, motion):
            description, _ = self._look.run(look.picture, look.weights, np.ones(1, np.float32), self._nothing)
            self._looks.append((frame.seconds, description))


def describer_for(graphs: Mapping[str, Graph], flip: bool, other_hand: bool = False) -> Describer | None:
    if "look" in graphs:
        return BackboneDescriber(graphs["look"], flip)
    return HandDescriber(graphs["detector"], graphs["classifier"], other_hand) if "classifier" in graphs else None
