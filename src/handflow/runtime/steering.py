"""Hands and their poses become the readings of controls. Movement is x + iy, to the performer's right and down."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from handflow.arrays import Image
from handflow.motion.smoothing import OneEuroFilter
from handflow.runtime.circling import Circling
from handflow.runtime.controls import AXES, Control, Dial, Pointer, Slider
from handflow.runtime.events import DECIMALS, Adjustment, Event, Hand, Pointing, Reading
from handflow.runtime.palm_flow import PalmPatch
from handflow.terms import NONE, View
from handflow.video.frame import BREAK_SECONDS

TAKING_SCORE, KEEPING_SCORE = 0.6, 0.3  # Of a pose.
SETTLING_SECONDS = 0.1  # A change of pose must last this long, so that one bad look neither clicks nor drops.
LOST_SECONDS = 0.4  # A hand that is missed for less keeps its control.
CLAIM_SECONDS = 0.6  # A gesture fires after its movement, by when the hand may have let go.
OVERTAKING_PALMS = 1.5  # How much higher another hand must be to take the pointer.
SAME_HAND_PALMS = 1.5  # A hand that is missed goes on as any other that is this near.
SIZE_WEIGHT = 0.2


class _SteadyHand:
    """A hand, with the noise taken out of its place, size and pose."""

    def __init__(self, hand: Hand, seconds: float, aspect: float, reverses_sides: bool) -> None:
        self.id, self.size, self.seen_at = hand.id, hand.size, seconds
        self.pose: str | None = None
        self.moved = self.moved_unfiltered = 0j  # In the last step, in palms.
        self.share, self._reverses_sides = 0j, reverses_sides  # Of the frame's width and height.
        self._detected, self._travelled = complex(hand.x * aspect, hand.y), 0j  # In frame heights.
        self._patch: PalmPatch | None = None
        self._filter = OneEuroFilter(self._travelled, seconds)
        self._next_pose: tuple[str | None, float] | None = None  # With when it was first seen.

    def move(self, hand: Hand, seconds: float, aspect: float, picture: Image | None) -> None:
        self.size += (hand.size - self.size) * SIZE_WEIGHT
        place = complex(hand.x * aspect, hand.y)
        shift, self._detected = place - self._detected, place
        if picture is not None:
            shift = self._patch.shift_in(picture, shift) if self._patch else shift
            self._patch = PalmPatch(picture, place, self.size)
        self._travelled += shift
        self.moved = self._in_palms(self._filter.update(self._travelled, seconds, self.size))
        self.moved_unfiltered = self._in_palms(shift)
        self.share = complex(1 - hand.x if self._reverses_sides else hand.x, hand.y)
        self.id, self.seen_at = hand.id, seconds

    def palms_from(self, hand: Hand, aspect: float) -> float:
        return abs(complex(hand.x * aspect, hand.y) - self._detected) / self.size

    def _in_palms(self, shift: complex) -> complex:
        return (-shift.conjugate() if self._reverses_sides else shift) / self.size

    def show(self, scores: Mapping[str, float], seconds: float) -> None:
        pose = self.pose
        if pose is None or scores.get(pose, 0) < KEEPING_SCORE:
            pose = next((label for label, score in scores.items() if score >= TAKING_SCORE and label != NONE), None)
        if pose == self.pose:
            self._next_pose = None
        elif not self._next_pose or (self.pose is None and self._next_pose[0] != pose):
            self._next_pose = pose, seconds
        elif seconds - self._next_pose[1] >= SETTLING_SECONDS:
            self.pose, self._next_pose = pose if pose == self._next_pose[0] else None, None

    @property
    def is_letting_go(self) -> bool:
        return self.pose is not None and self._next_pose is not None


class _PointerState:
    """It appears where its hand is in the picture, and then moves as a mouse does."""

    def __init__(self, pointer: Pointer) -> None:
        self._pointer, self._place = pointer, 0j
        self.hand: _SteadyHand | None = None

    @property
    def holder(self) -> _SteadyHand | None:
        return self.hand if self.hand and self._pointer.pose and self.hand.pose == self._pointer.pose else None

    def step(self, hands: Sequence[_SteadyHand], seconds: float) -> Reading | None:
        hand = self.hand
        if hand and hand not in hands:
            return self.finish(seconds)  # Before another hand takes it, so that a drag ends where it was.
        if not hands:
            return None
        highest = min(hands, key=lambda each: each.share.imag)
        if hand and (self.holder or hand.share.imag - highest.share.imag < OVERTAKING_PALMS * hand.size):
            place = self._place + hand.moved / self._pointer.reach
        else:
            hand, place = highest, highest.share
        self.hand, self._place = hand, complex(_within(place.real, 0, 1), _within(place.imag, 0, 1))
        return self._reading(seconds)

    def finish(self, seconds: float) -> Reading | None:
        hand, self.hand = self.hand, None
        return self._reading(seconds) if hand else None

    def _reading(self, seconds: float) -> Pointing:
        hand = self.hand.id if self.hand else None
        return Pointing(self._pointer.name, seconds, hand, self._place.real, self._place.imag, bool(self.holder))


def released(latest: Pointing) -> Pointing:
    """For when no step will come to say that its hand has gone."""
    return replace(latest, hand=None, pressed=False)


class _ValueState:
    """A slider's or a dial's. One hand has it at a time."""

    def __init__(self, control: Slider | Dial) -> None:
        self._control = control
        self.holder: _SteadyHand | None = None
        middle = control.low + control.step * round(control.span / control.step / 2)
        self._reported_value = float(middle if control.start is None else control.start)
        self._part_step, self._reported_at = 0.0, -math.inf
        self._unreported: Adjustment | None = None
        self._circling: dict[_SteadyHand, Circling] = {}

    def step(self, hands: Sequence[_SteadyHand], seconds: float) -> Reading | None:
        control = self._control
        if self._unreported and seconds - self._unreported.at > 1 / control.rate + BREAK_SECONDS:
            self._unreported = None  # The camera was away, and a light must not change when it comes back.
        shares = self._shares([each for each in hands if not control.pose or each.pose == control.pose], seconds)
        if self.holder not in shares:
            self.holder, self._part_step = next(iter(shares), None), 0.0
        if self.holder and not (control.pose and self.holder.is_letting_go):
            self._part_step, steps = math.modf(self._part_step + shares[self.holder] * control.span / control.step)
            if steps:
                self._change(round(steps * control.step, DECIMALS), self.holder.id, seconds)
        return self.finish(seconds) if seconds - self._reported_at >= 1 / control.rate else None

    def finish(self, seconds: float) -> Reading | None:
        adjustment, self._unreported = self._unreported, None
        if adjustment:
            self._reported_at, self._reported_value = seconds, adjustment.value
        return adjustment and replace(adjustment, at=seconds)

    def _shares(self, hands: Sequence[_SteadyHand], seconds: float) -> dict[_SteadyHand, float]:
        """For each hand that works it, how much of the way from low to high it has just gone."""
        control = self._control
        if isinstance(control, Slider):
            return {each: (each.moved / AXES[control.axis]).real / control.reach for each in hands}
        self._circling = {each: self._circling.get(each) or Circling(0 if control.pose else 1) for each in hands}
        turns = {each: circling.step(each.moved_unfiltered, seconds) for each, circling in self._circling.items()}
        return {each: turns[each] / control.turns for each in hands if control.pose or self._circling[each].is_turning}

    def _change(self, change: float, hand: int, seconds: float) -> None:
        control = self._control
        earlier = self._unreported.value if self._unreported else self._reported_value
        value = float(_within(round(earlier + change, DECIMALS), control.low, control.high))
        adjustment = Adjustment(control.name, seconds, hand, value, change)
        self._unreported = adjustment.after(self._unreported) if self._unreported else adjustment


class Steering:
    """The controls of one video."""

    def __init__(self, controls: Sequence[Control], view: View) -> None:
        self._view, self._poses = view, {each.pose for each in controls}
        self._states = [_PointerState(each) if isinstance(each, Pointer) else _ValueState(each) for each in controls]
        self._hands: dict[int, _SteadyHand] = {}
        self._held_at: dict[int, float] = {}  # By hand, when it last held a control.

    def step(
        self,
        hands: Sequence[Hand],
        poses: Mapping[int, Mapping[str, float]],
        seconds: float,
        aspect: float,
        picture: Image | None = None,
    ) -> list[Reading]:
        """`poses` has each hand's scores, by its id. A hand that is not in it keeps its pose.

        With the `picture`, movement is measured on each palm's texture, and not between the places of the `hands`.
        """
        self._hands = {each.id: each for each in self._hands.values() if seconds - each.seen_at <= LOST_SECONDS}
        for steady in self._hands.values():
            steady.moved = steady.moved_unfiltered = 0j
        self._hand_over(hands, aspect)
        for hand in hands:
            steady = self._hands.setdefault(hand.id, _SteadyHand(hand, seconds, aspect, self._view.reverses_sides))
            steady.move(hand, seconds, aspect, picture)
            if hand.id in poses:
                steady.show(poses[hand.id], seconds)
        readings = [state.step(list(self._hands.values()), seconds) for state in self._states]
        self._held_at = {hand: at for hand, at in self._held_at.items() if seconds - at <= CLAIM_SECONDS}
        self._held_at |= {state.holder.id: seconds for state in self._states if state.holder}
        return list(filter(None, readings))

    def finish(self, seconds: float) -> list[Reading]:
        return list(filter(None, (state.finish(seconds) for state in self._states)))

    def _hand_over(self, hands: Sequence[Hand], aspect: float) -> None:
        """The tracker may give a hand a new id, which must neither move the pointer nor end a drag."""
        in_use = [each.hand if isinstance(each, _PointerState) else each.holder for each in self._states]
        busy, seen = [each for each in self._hands.values() if each in in_use], {hand.id for hand in hands}
        for missed in (each for each in busy if each.id not in seen):
            free = (hand for hand in hands if self._hands.get(hand.id) not in busy)
            heir = min(free, key=lambda hand: missed.palms_from(hand, aspect), default=None)
            if heir and missed.palms_from(heir, aspect) < SAME_HAND_PALMS:
                self._hands[heir.id] = self._hands.pop(missed.id)

    def claims(self, event: Event) -> bool:
        """Whether it came of working a control: moving a slider up is no swipe. Not every model says whose it is."""
        is_holder_s = bool(self._held_at) if event.hand is None else event.hand in self._held_at
        return is_holder_s and event.label not in self._poses


def _within(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)
