"""The mix of scenes that the hand tracker and the `commands` head learn from."""

from dataclasses import replace

import numpy as np

from handflow.arrays import unit
from handflow.simulate.actor import AIM, CURL, ROLL, TIP, Actor, hand_pose
from handflow.simulate.camera import Shot
from handflow.simulate.figure import HAND
from handflow.simulate.gestures import vocabulary
from handflow.simulate.rigged.scene import Person, RiggedScene
from handflow.simulate.rigged.skeleton import SIDES, HandShape
from handflow.simulate.rigged.swipes import AHEAD, STIFFNESS, UP, WristPerformer
from handflow.simulate.rng import Rng
from handflow.simulate.scenes import Stage, idle, improvise

SHOTS = {Shot.CLOSE: 3.8, Shot.MEDIUM: 3.2, Shot.FAR: 2.4, Shot.FIRST_PERSON: 1}


class RiggedStage(Stage):
    RETURNS_UPWARDS, RETURNING_SHARE = True, 0.6

    def __init__(self, shot: Shot, rng: Rng, pointing: bool = False, aspect: float | None = None) -> None:
        super().__init__(shot, rng, pointing, aspect)
        self._performer = WristPerformer(self._actor, self._camera, rng, pointing)

    @property
    def actor(self) -> Actor:
        return self._actor

    @property
    def distance(self) -> float:
        """Of a facing camera, in metres."""
        return float(self._camera.position[2])

    def busy_hand(self) -> None:
        """A raised hand that makes no gesture: it turns, pinches, counts, beckons, settles or glides slowly about."""
        rng, performer, side = self._rng, self._performer, self._actor.side
        z = 0.45 if self.shot is Shot.FIRST_PERSON else min(rng.uniform(0.2, 0.45), self.distance - 0.2)
        low, high = self._camera.in_view(z)
        low, high = low + 0.2 * (high - low), high - 0.25 * (high - low)
        aim = unit(UP * rng.uniform(0, 1) + AHEAD * rng.uniform(0, 1) ** 2 + rng.normal(0, 0.15, 3))
        tip = *np.clip(rng.normal((side * 0.18, -0.05), 0.15), low, high), z
        pose = hand_pose(side, tip, STIFFNESS * aim, rng.pick([(0, 0), (0, 1), (0.2, 0.3)]), rng.normal(0.3, 0.6))
        if self._actor.gather() == 0 and rng.odds(0.5):
            performer.begin_at(pose)
        else:
            performer.get_ready(pose, pause=True)
        performer.hold(rng.scale(0.1, 1))
        for _ in range(rng.integers(1, 4)):
            before = performer.hand.last
            pose, seconds, repeats = before.copy(), rng.uniform(0.3, 0.9), 1
            pose[TIP] += rng.normal(0, 0.013, 3)
            match rng.weighted({"turn": 3, "pinch": 3, "nod": 1, "settle": 2, "glide": 1.2}):
                case "turn":
                    pose[ROLL] += rng.uniform(0.7, 2.6) * (-1 if pose[ROLL] > 1 else rng.pick((1, 1, -0.5)))
                    pose[AIM] += rng.normal(0, 0.6, 3)
                case "pinch":
                    pose[CURL] = np.where(pose[CURL] < 0.4, rng.uniform(0.4, 1, 2), rng.uniform(0, 0.3, 2))
                    pose[AIM] += rng.normal(0, 0.6, 3)
                    repeats = rng.pick((1, 1, 1, 3))
                case "nod":
                    pose[1] += rng.uniform(0.02, 0.06)
                    seconds, repeats = rng.uniform(0.15, 0.3), rng.pick((2, 3, 4))
                case "settle":
                    pose[TIP] += np.clip(rng.normal(0, 0.03, 3), -0.045, 0.045)
                case _:
                    pose[:2] = np.clip(rng.normal(pose[:2], 0.13), low, high)
                    seconds = 1.2 + float(np.linalg.norm(pose[TIP] - before[TIP])) * rng.uniform(7, 13)
            pose[TIP] += HAND * (unit(pose[AIM]) - unit(before[AIM]))  # The wrist stays where it is.
            for target in ([pose, before] * repeats)[: -1 if rng.odds(0.45) else None]:
                performer.hand.move(target, seconds / repeats**0.3)
                performer.hand.wait(rng.uniform(-0.05, 0.4) * (repeats == 1))
            performer.hold(rng.scale(0.1, 0.9))
        if rng.odds(0.7):
            performer.lower()

    def rigged(self, company: float, shape: HandShape | None = None) -> RiggedScene:
        """`company` is the probability of each further person. `shape` is for the performer's preferred hand."""
        rng, seconds, actors = self._rng, self._actor.gather(), [self._actor]
        first_person = self.shot is Shot.FIRST_PERSON
        while not first_person and len(actors) < 3 and rng.odds(company):
            actors.append(self._bystander(seconds))
        people = []
        for actor in actors:
            actor.finish(seconds, rng, steady=first_person or shape is not None)
            first = shape if shape and actor is self._actor else HandShape.any(rng)
            other = replace(HandShape.any(rng), palm_metres=first.palm_metres)
            people.append(Person(actor, {side: first if side == actor.side else other for side in SIDES}))
        return RiggedScene(self._camera, people, self._performer.spans, seconds, int(rng.integers(2**62)))


def everyday_scene(rng: Rng) -> RiggedScene:
    stage = _stage(rng)
    if rng.odds(0.1 if stage.shot is Shot.FAR else 0.3):
        stage.busy_hand()
    else:
        idle(stage, rng)
    return stage.rigged(company=0.25)


def commands_scene(rng: Rng) -> RiggedScene:
    stage = _stage(rng)
    gestures = [each for each in vocabulary("commands") if stage.shot in (*each.shots, Shot.FIRST_PERSON)]
    gestures += [each for each in gestures if each.waving or (each.straight and not each.depth)]
    if rng.odds(0.08):
        stage.trimmed(rng.pick(gestures))
    else:
        improvise(gestures, stage, rng)
    return stage.rigged(company=0.15)


def _stage(rng: Rng) -> RiggedStage:
    shot = rng.weighted(SHOTS)
    return RiggedStage(shot, rng, pointing=rng.odds(0.6 if shot is Shot.FIRST_PERSON else 0.2))
