"""Recognition on frames as they arrive."""

import math
import numbers
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np

from handflow.arrays import Image
from handflow.errors import HandflowError
from handflow.runtime.events import Event, Hand, Reading
from handflow.runtime.hands.session import HandModel, HandSession
from handflow.runtime.steering import Steering
from handflow.runtime.taught.session import TaughtSession
from handflow.terms import NONE
from handflow.video.frame import SMALLEST_SIDE, Frame
from handflow.video.zones import WHOLE, Zone


class Session(Protocol):
    """One or more models, run along one video. Their scores come a dictionary each."""

    def take(self, frame: Frame) -> list[Event]: ...

    def finish(self, seconds: float) -> list[Event]: ...

    @property
    def scores(self) -> list[dict[str, float]]: ...

    @property
    def summaries(self) -> list[dict[str, float]]: ...

    @property
    def moving_hand(self) -> tuple[float, float] | None: ...


class Stream:
    """Follows one video. Make one with `Model.stream`, and use it from one thread at a time."""

    def __init__(
        self,
        sessions: Sequence[Session],
        follow_hands: Callable[[], HandSession],
        zone: Zone = WHOLE,
        steering: Steering | None = None,
        pose_models: Sequence[HandModel] = (),
    ) -> None:
        """The sessions see only the `zone`. The `steering` is told what the `pose_models` make of each hand."""
        self._taught = [each for each in sessions if isinstance(each, TaughtSession)]
        # Their scores come first, since a taught gesture may hold a built-in one.
        self._sessions = sorted(sessions, key=lambda each: each not in self._taught)
        self._follow_hands = follow_hands
        self._hands = next((each for each in sessions if isinstance(each, HandSession)), None)
        self._seconds = -math.inf
        self.zone, self._steering, self._pose_models = zone, steering, pose_models
        self.readings: list[Reading] = []  # Of its controls, from the last frame or from `finish`.
        if steering:
            self._hand_session().follow_closely()

    def push(self, rgb_frame: Image, seconds: float) -> list[Event]:
        """Take a uint8 height x width x 3 frame and its time on any clock. Events are timed on that clock."""
        check_frame(rgb_frame)
        if not isinstance(seconds, numbers.Real) or not math.isfinite(seconds):
            raise HandflowError(f"seconds must be a finite number, not {seconds!r}")
        if seconds < self._seconds:
            raise HandflowError(
                f"seconds went back from {self._seconds} to {seconds}; start a new stream for a new video"
            )
        return self.take(Frame(float(seconds), lambda: rgb_frame))

    def take(self, frame: Frame) -> list[Event]:
        """`push`, for a frame from handflow's own readers."""
        self._seconds, frame = frame.seconds, self.zone.crop(frame)
        events = self._gathered(lambda session: session.take(frame))
        self.readings = self._steer(self._steering, frame) if self._steering and self.hands_updated else []
        return self._reported(events)

    def finish(self) -> list[Event]:
        """Say that the video is over, so that a gesture which ends on the last frame still fires."""
        self.readings = self._steering.finish(self._seconds) if self._steering else []
        return self._reported(self._gathered(lambda session: session.finish(self._seconds)))

    @property
    def scores(self) -> dict[str, float]:
        """For each label and `none`, the probability that it has just been made."""
        return merged(scores for session in self._sessions for scores in session.scores)

    @property
    def summary(self) -> dict[str, float]:
        """For each label and `none`, the probability that it was the last gesture made."""
        return merged(scores for session in self._sessions for scores in session.summaries)

    @property
    def hand(self) -> tuple[float, float] | None:
        """Roughly where a hand is moving, in shares of the frame's width and height from its top left."""
        place = self._sessions[0].moving_hand
        return place and self.zone.to_frame(*place)

    @property
    def hands(self) -> list[Hand]:
        """The hands in view, moving or still. With a model that has no need of them, asking starts the search."""
        return [
            Hand(hand.id, *self.zone.to_frame(hand.x, hand.y), hand.size * self.zone.height)
            for hand in self._hand_session().hands
        ]

    @property
    def hands_updated(self) -> bool:
        """Whether they were looked for in the last frame. Frames that come too soon, or show no change, are skipped."""
        return self._hand_session().stepped_at == self._seconds

    def look_for_hands(self) -> None:
        """From the next frame on, even with a model that has no need of them."""
        self._hand_session()

    def _gathered(self, step: Callable[[Session], list[Event]]) -> list[Event]:
        """A taught model may hold back the events of the models that it was added to."""
        events: list[Event] = []
        for session in self._sessions:
            found = step(session)
            if session in self._taught:
                events += map(self._with_hand, found)
            else:
                events += [event for event in found if all(each.admits(event) for each in self._taught)]
        return events

    def _with_hand(self, event: Event) -> Event:
        """A stroke is found in the picture as a whole. If hands are followed too, it was made by the nearest."""
        if event.hand is not None or event.x is None or event.y is None or not self._hands:
            return event
        place = event.x, event.y
        hand = min(self._hands.hands, key=lambda each: math.dist((each.x, each.y), place), default=None)
        return replace(event, hand=hand.id) if hand else event

    def _steer(self, steering: Steering, frame: Frame) -> list[Reading]:
        session, (height, width) = self._hand_session(), frame.image.shape[:2]
        poses: dict[int, dict[str, float]] = {}
        for model in self._pose_models:
            for hand, scores in session.poses_in(frame, model).items():
                poses[hand] = scores | poses.get(hand, {})
        return steering.step(session.hands, poses, frame.seconds, width / height, frame.image)

    def _reported(self, events: list[Event]) -> list[Event]:
        return [self._in_frame(each) for each in events if not (self._steering and self._steering.claims(each))]

    def _in_frame(self, event: Event) -> Event:
        if event.x is None or event.y is None:
            return event
        x, y = self.zone.to_frame(event.x, event.y)
        return replace(event, x=x, y=y)

    def _hand_session(self) -> HandSession:
        if self._hands is None:
            self._hands = self._follow_hands()
            self._sessions.append(self._hands)
        return self._hands


def merged(each: Iterable[Mapping[str, float]]) -> dict[str, float]:
    """Several models' scores as one set that adds up to 1. Each earlier model leaves its `none` to the later ones."""
    total = {NONE: 1.0}
    for scores in each:
        left, total[NONE] = total[NONE], 0.0
        for label, score in scores.items():
            total[label] = total.get(label, 0) + left * score
    return total


def check_frame(frame: object) -> None:
    wanted = "a frame must be a uint8 NumPy array of height x width x 3, in RGB"
    if not isinstance(frame, np.ndarray):
        raise HandflowError(f"{wanted}, not {type(frame).__name__}")
    if frame.dtype != np.uint8 or frame.ndim != 3 or frame.shape[2] != 3:
        raise HandflowError(f"{wanted}, not {frame.dtype} of shape {frame.shape}")
    if min(frame.shape[:2]) < SMALLEST_SIDE:
        raise HandflowError(f"a frame must be at least {SMALLEST_SIDE} pixels each way, not of shape {frame.shape}")
