"""The ways to score the followed hands: by movement, alone or with the motion stream, and by pose."""

import math
from typing import NamedTuple

import numpy as np

from handflow.pipeline.following import TrackingSession
from handflow.pipeline.inputs import StepSession
from handflow.pipeline.pictures import Flicker, levels, resized, size_of, small_grey, warped
from handflow.pipeline.tracing.control import Variable, call, input_shape, repeat, when
from handflow.pipeline.tracing.memory import Memory
from handflow.pipeline.tracing.tensors import (
    FAR,
    Tensor,
    calculated,
    concat,
    exp,
    joined,
    log,
    maximum,
    minimum,
    sqrt,
    where,
)
from handflow.pipeline.tracks import SLOTS, Tracker, by_slot
from handflow.runtime.hands import fusion, readers, tracks
from handflow.runtime.hands.detections import CROP_PALMS, CROP_PIXELS, MOST_HANDS
from handflow.runtime.hands.fusion import DOUBT
from handflow.runtime.hands.readers import HELD_SECONDS, LOOKS, STEADY_PALMS
from handflow.terms import View


class HandScores(NamedTuple):
    """With a row for each slot."""

    are_scored: Tensor
    scores: Tensor
    spans: Tensor  # Start and end.


class MovementReader:
    def __init__(self, memory: Memory, head: bytes, labels: int, view: View) -> None:
        self._head, self._labels, self._view = head, labels, view
        self._state = memory.kept(0, *input_shape(head, "state"))
        self._observations = memory.stage("observations", MOST_HANDS, tracks.OBSERVED)

    def read(self, follower: TrackingSession) -> HandScores:
        tracker = follower.tracker
        scores, spans = Variable(np.zeros((MOST_HANDS, self._labels))), Variable(np.zeros((MOST_HANDS, 2)))
        with when(tracker.ids.any()):
            observations = tracker.observations(follower.aspect, self._view is View.FIRST_PERSON)
            self._observations.set(observations * tracks.MIRROR if self._view.reverses_sides else observations)
            state = self._state * (tracker.are_alive & ~tracker.are_new)[:, None]
            found, timing, state = call(self._head, self._observations, state)
            self._state.set(state)
            scores.set(found)
            spans.set(-maximum(timing, 0))
        return HandScores(tracker.are_alive, scores, spans)


class FusedReader:
    def __init__(self, memory: Memory, head: MovementReader, motion: StepSession, labels: int) -> None:
        self._head, self._motion, self._flicker, self._gestures = head, motion, Flicker(memory), labels - 1
        self._seen, self._span = memory.kept(DOUBT, labels - 1), memory.moment(2)
        self._odds, self._travel = memory.kept(DOUBT, MOST_HANDS, labels - 1), memory.kept(0, MOST_HANDS, 1)

    def read(self, follower: TrackingSession) -> HandScores:
        tracker = follower.tracker
        faded, are_new = fusion.FADING_A_SECOND * tracker.since_last, tracker.are_new[:, None]
        self._seen.set(maximum(self._seen - faded, DOUBT))
        with self._motion.reading(lambda: self._flicker.removed(small_grey(follower.picture, follower.aspect))) as step:
            self._seen.set(maximum(self._seen, _log_odds(step.event)))
            self._span.set(-maximum(step.timing, 0))
        alive, scores, spans = self._head.read(follower)
        earlier = where(are_new, 0, self._travel) * exp(-tracker.since_last / fusion.TRAVEL_SECONDS)
        self._travel.set(maximum(earlier, (tracker.confidence * minimum(tracker.travel, 2))[:, None]))
        self._odds.set(maximum(where(are_new, DOUBT, self._odds) - faded, _log_odds(scores)))
        makers = where(alive[:, None], self._odds + 2 * self._travel, -FAR).argmax(0)
        seen = where(makers.equals(SLOTS[:, None]) & (self._travel > fusion.LEAST_TRAVEL), self._seen, DOUBT)
        fused = exp(fusion.WEIGHT * (self._odds + seen)) - math.exp(fusion.WEIGHT * 2 * DOUBT)
        best = fused.argmax(1)[:, None].equals(np.arange(self._gestures))
        spans = where((best & (seen > self._odds)).any(1)[:, None], self._span, spans)
        return HandScores(alive, by_slot(np.ones(MOST_HANDS), fused) / (1 + fused.sum(1))[:, None], spans)


class PoseReader:
    def __init__(self, memory: Memory, classifier: bytes, labels: int) -> None:
        self._classifier, self._count, self._times = (
            classifier,
            memory.kept(0, MOST_HANDS),
            memory.moment(MOST_HANDS, LOOKS),
        )
        self._scores = memory.kept(0, MOST_HANDS, LOOKS, labels)
        # Of each hand's last look: where its track was, and what the classifier made of it.
        self._tracked, self._place = memory.kept(0, MOST_HANDS, 2), memory.kept(0, MOST_HANDS, 2)
        self._size, self._is_hand = memory.kept(1, MOST_HANDS), memory.kept(0, MOST_HANDS)

    def read(self, follower: TrackingSession) -> HandScores:
        tracker = follower.tracker
        self._count.set(0, tracker.are_new)
        has_looks = self._count > 0
        is_due = tracker.are_alive & ~(has_looks & (-self._times[:, -1] < HELD_SECONDS / (LOOKS - 1)))
        strayed = has_looks & ((tracker.place - self._tracked).length() > STEADY_PALMS * tracker.size)
        looks = is_due & ~strayed & _are_shown(tracker, follower.image.shape[2])
        self._count.set(where(looks, minimum(self._count + 1, LOOKS), 0), is_due)
        corrects = has_looks & (self._is_hand > 0.5)
        places = tracker.place + corrects[:, None] * (self._place - self._tracked) / 2
        sizes = sqrt(where(corrects, self._size, tracker.size) * tracker.size)
        self._tracked.set(tracker.place, looks[:, None])
        self._times.set(by_slot(self._times[:, 1:], np.zeros(MOST_HANDS)), looks[:, None])
        with when(looks.any()), repeat(MOST_HANDS) as slot, when(looks[slot]):
            self._look(slot, follower.image, places[slot], sizes[slot])
        poses = calculated("Pow", self._scores[..., 1:].prod(1), 1 / LOOKS)
        scores = by_slot(maximum(0, 1 - poses.sum(1)), poses)
        return HandScores(looks & self._count.equals(LOOKS), scores, self._times[:, [0, -1]])

    def _look(self, slot: Tensor, image: Tensor, place: Tensor, size: Tensor) -> None:
        whole, own = size_of(image), slot.equals(SLOTS)
        span = CROP_PALMS * size * whole[1]
        side = CROP_PIXELS * (1 + (span > 1.5 * CROP_PIXELS))
        corner = place * whole[1] + (whole - 1) / 2 - span / side * (side - 1) / 2
        crop = levels(warped(image, corner, span / side, joined(side, side), beyond="zeros"))
        crop = levels(resized(crop, [CROP_PIXELS, CROP_PIXELS]))
        scores, correction, _ = call(self._classifier, crop[0].transpose(1, 2, 0))
        history = concat(self._scores[slot, 1:], joined(scores[:2].sum(), scores[2:])[None])
        self._scores.set(history, own[:, None, None])
        self._is_hand.set(1 - scores[0], own)
        self._place.set(place + correction[:2] * size, own[:, None])
        self._size.set(size * exp(minimum(correction[2], 1)), own)


def _log_odds(scores: Tensor) -> Tensor:
    gestures = scores[..., 1:]
    return log((gestures + 1e-6) / (1 + 1e-6 - gestures)).clip(DOUBT, fusion.CERTAINTY)


def _are_shown(tracker: Tracker, frame_height: Tensor) -> Tensor:
    are_steady = tracker.velocity.length() * HELD_SECONDS < 2 * STEADY_PALMS
    are_large = tracker.size * frame_height >= readers.SMALLEST_PALM_PIXELS
    return tracker.are_reported & tracker.are_raised & are_steady & are_large
