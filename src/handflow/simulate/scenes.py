"""A scene: who does what, before which camera."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from handflow.arrays import Floats
from handflow.simulate.actor import Actor
from handflow.simulate.backdrop import wall_colour
from handflow.simulate.camera import Camera, Shot
from handflow.simulate.everyday import come_in, pass_time
from handflow.simulate.gestures import Gesture
from handflow.simulate.performance import Performer, Span
from handflow.simulate.rng import Rng
from handflow.simulate.sensor import Sensor
from handflow.simulate.wardrobe import Look, dress

ASPECTS = {4 / 3: 5, 16 / 9: 4, 3 / 2: 1, 1.0: 0.6, 3 / 4: 0.5, 9 / 16: 0.9}


@dataclass(frozen=True)
class Scene:
    camera: Camera
    sensor: Sensor
    people: list[tuple[Actor, Look]]  # From back to front; the performer is last.
    wall: Floats  # Its colour.
    spans: list[Span]
    seconds: float
    bodiless: bool  # Only the performer's preferred arm is drawn.
    seed: int

    @property
    def aspect(self) -> float:
        """Of the video, black bars included."""
        return self.camera.aspect / (1 - self.sensor.bars[0])


class Stage:
    """Builds a scene, one action after another."""

    RETURNS_UPWARDS = False  # After a downward swipe.
    RETURNING_SHARE = 0.3  # Of swipes, after which the hand comes back before it is lowered.

    def __init__(self, shot: Shot, rng: Rng, pointing: bool = False, aspect: float | None = None) -> None:
        self.shot, self._rng = shot, rng
        self._camera = Camera.place(shot, aspect or rng.weighted(ASPECTS), rng)
        self._actor = Actor.at_rest(rng, seated=rng.odds(0.25 if shot is Shot.FAR else 0.6))
        self._performer = Performer(self._actor, self._camera, rng, pointing)
        self._gestured = False

    def pause(self, seconds: float) -> None:
        self._actor.gather()
        self._performer.hand.wait(seconds)

    def pass_time(self, stay: bool = True) -> None:
        pass_time(self._actor, self._camera, self._rng, stay)

    def come_in(self) -> None:
        come_in(self._actor, self._camera, self._rng)

    def trimmed(self, gesture: Gesture | None) -> None:
        """The stroke and hardly anything else, as in a clip that someone has cut."""
        rng, performer = self._rng, self._performer
        poses, *timing = performer.plan(gesture)
        performer.begin_at(poses[0])
        performer.hand.wait(rng.uniform(0, 0.7) * rng.odds(0.6))
        performer.make(gesture.label if gesture else None, poses, *timing)
        performer.hand.wait(rng.uniform(0, 3 if rng.odds(0.2) else 0.7) * rng.odds(0.6))
        self._gestured = True

    def gesture(
        self, gesture: Gesture | None, times: int = 1, ready: bool = False, answer: Gesture | None = None
    ) -> None:
        """Raise the hand, make the gesture, and lower the hand. None makes a scribble.

        With `ready`, the scene opens on a raised hand. `answer` is an opposite swipe, which follows after a pause.
        """
        rng, performer, label = self._rng, self._performer, gesture.label if gesture else None
        poses, seconds, share = performer.plan(gesture)
        if ready:
            performer.begin_at(poses[0])
            performer.hold(rng.scale(0.05, 1.8))
        else:
            self._actor.gather()
            # Without a pause before it, a push is someone reaching for the screen.
            performer.get_ready(poses[0], pause=bool(gesture and gesture.depth))
        straight = gesture is not None and gesture.straight
        for again in reversed(range(times)):
            performer.make(label, poses, seconds * rng.scale(0.9, 1.1), share)
            if again and straight:
                performer.come_back(poses, seconds, 1)
                performer.hand.wait(rng.uniform(0, 0.5))
            elif again:
                performer.hand.wait(rng.uniform(0.5, 1))
                performer.get_ready(poses[0])
        if answer:
            performer.hold(rng.uniform(0.55, 2))
            poses = poses[::-1]
            performer.make(answer.label, poses, seconds * rng.scale(0.8, 1.15), share)
        if gesture and straight and (self.RETURNS_UPWARDS or not gesture.drops) and rng.odds(self.RETURNING_SHARE):
            performer.come_back(poses, seconds, rng.uniform(0.4, 1))
        settle = rng.uniform(-0.15, 0.1) if straight or (gesture and gesture.cycles) else rng.uniform(0, 0.3)
        performer.hold(settle if rng.odds(0.45) else rng.scale(0.15, 1.6))
        performer.lower()
        self._gestured = True

    def scene(self, frames_per_second: float, harsh: bool = True) -> Scene:
        """A harsh scene may have any camera, any company, and a hand that is hard to see."""
        rng, camera, actor = self._rng, self._camera, self._actor
        seconds, first_person, look = actor.gather(), camera.shot is Shot.FIRST_PERSON, dress(rng)
        wall = wall_colour(rng)
        while not (harsh or look.stands_out(wall)):
            look, wall = dress(rng), wall_colour(rng)
        people = [(actor, look)]
        bodiless = first_person or (harsh and self._gestured and rng.odds(0.04))
        sensor = Sensor(frames_per_second, frames_per_second, noise=2)
        if harsh:
            sensor = Sensor.any(rng, rng.odds(0.8 if first_person else 0.12), frames_per_second, camera.aspect)
            if camera.shot in (Shot.CLOSE, Shot.FIRST_PERSON) and rng.odds(0.06):  # One tile of a video call.
                sensor = replace(sensor, roll=rng.scale(0.25, 0.7))
            if rng.odds(0.45 if first_person else 0.08):
                people = [(actor, look.unshaded(rng))]
            elif bodiless and rng.odds(0.2 if first_person else 0.7):
                people = [(actor, look.hand_only(rng))]
            while not bodiless and len(people) < 3 and rng.odds(0.1 if self._gestured else 0.25):
                people.insert(0, (self._bystander(seconds), dress(rng)))
        for person, _ in people:
            person.finish(seconds, rng, steady=first_person or not harsh)
        return Scene(camera, sensor, people, wall, self._performer.spans, seconds, bodiless, int(rng.integers(2**62)))

    def _bystander(self, seconds: float) -> Actor:
        rng, z = self._rng, -self._rng.scale(0.1, 2.5)
        x = rng.uniform(*self._camera.in_view(z)[:, 0])
        actor = Actor.at_rest(rng, seated=rng.odds(0.3), place=(np.copysign(max(abs(x), 0.45), x), 0, z))
        while actor.gather() < seconds:
            pass_time(actor, self._camera, rng)
        return actor


def improvise(gestures: Sequence[Gesture | None], stage: Stage, rng: Rng) -> None:
    """An untrimmed scene around one of these gestures, and now and then a second."""
    gesture, ready = rng.pick(gestures), rng.odds(0.33)
    if not ready:
        stage.pause(rng.uniform(0, 0.8))
        if rng.odds(0.12):
            stage.pass_time()
    twice = rng.odds(0.2 if gesture and gesture.straight else 0.05)
    answered = not twice and rng.odds(0.5 if ready else 0.25)
    answers = (each for each in gestures if answered and gesture and each and each.undoes(gesture))
    stage.gesture(gesture, 1 + twice, ready, next(answers, None))
    stage.pause(rng.uniform(0, 0.5))
    if rng.odds(0.15):
        stage.gesture(rng.pick(gestures))
    elif rng.odds(0.08):
        stage.pass_time(stay=False)


def idle(stage: Stage, rng: Rng) -> None:
    """A scene with no gesture in it."""
    if rng.odds({Shot.MEDIUM: 0.05, Shot.FAR: 0.18}.get(stage.shot, 0)):
        stage.come_in()
        stage.pause(rng.uniform(0.2, 1.2))
        return
    stage.pause(rng.uniform(0, 0.6))
    if rng.odds(0.3):
        stage.pass_time()
    stage.pass_time(stay=False)
    stage.pause(rng.uniform(0, 0.5))
