"""The mix of scenes that the hand tracker and the `commands` head learn from."""

from dataclasses import replace

import numpy as np

from handflow.arrays import unit
from handflow.simulate.actor import AIM, CURL, ROLL, TIP, Actor, hand_pose
from handflow.simulate.camera import Shot
from handflow.simulate.chance import Chance
from handflow.simulate.figure import HAND
from handflow.simulate.gestures import vocabulary
from handflow.simulate.rigged.scene import Person, RiggedScene
from handflow.simulate.rigged.skeleton import SIDES, HandShape
from handflow.simulate.rigged.swipes import AHEAD, STIFFNESS, UP, WristPerformer
from handflow.simulate.scenes import Stage, idle, improvise

SHOTS = {Shot.CLOSE: 3.8, Shot.MEDIUM: 3.2, Shot.FAR: 2.4, Shot.FIRST_PERSON: 1}


class RiggedStage(Stage):
    RETURNS_UPWARDS, RETURNING_SHARE = True, 0.6

    def __init__(self, shot: Shot, chance: Chance, pointing: bool = False, aspect: float | None = None) -> None:
        super().__init__(shot, chance, pointing, aspect)
        self._performer = WristPerformer(self._actor, self._camera, chance, pointing)

    @property
    def actor(self) -> Actor:
        return self._actor

    @property
    def distance(self) -> float:
        """Of a facing camera, in metres."""
        return float(self._camera.position[2])

    def busy_hand(self) -> None:
        """A raised hand that makes no gesture: it turns, pinches, counts, beckons, settles or glides slowly about."""
        chance, performer, side = self._chance, self._performer, self._actor.side
        z = 0.45 if self.shot is Shot.FIRST_PERSON else min(chance.uniform(0.2, 0.45), self.distance - 0.2)
        low, high = self._camera.in_view(z)
        low, high = low + 0.2 * (high - low), high - 0.25 * (high - low)
        aim = unit(UP * chance.uniform(0, 1) + AHEAD * chance.uniform(0, 1) ** 2 + chance.normal(0, 0.15, 3))
        tip = *np.clip(chance.normal((side * 0.18, -0.05), 0.15), low, high), z
        pose = hand_pose(side, tip, STIFFNESS * aim, chance.pick([(0, 0), (0, 1), (0.2, 0.3)]), chance.normal(0.3, 0.6))
        if self._actor.gather() == 0 and chance.odds(0.5):
            performer.begin_at(pose)
        else:
            performer.get_ready(pose, pause=True)
        performer.hold(chance.scale(0.1, 1))
        for _ in range(chance.integers(1, 4)):
            before = performer.hand.last
            pose, seconds, repeats = before.copy(), chance.uniform(0.3, 0.9), 1
            pose[TIP] += chance.normal(0, 0.013, 3)
            match chance.weighted({"turn": 3, "pinch": 3, "nod": 1, "settle": 2, "glide": 1.2}):
                case "turn":
                    pose[ROLL] += chance.uniform(0.7, 2.6) * (-1 if pose[ROLL] > 1 else chance.pick((1, 1, -0.5)))
                    pose[AIM] += chance.normal(0, 0.6, 3)
                case "pinch":
                    pose[CURL] = np.where(pose[CURL] < 0.4, chance.uniform(0.4, 1, 2), chance.uniform(0, 0.3, 2))
                    pose[AIM] += chance.normal(0, 0.6, 3)
                    repeats = chance.pick((1, 1, 1, 3))
                case "nod":
                    pose[1] += chance.uniform(0.02, 0.06)
                    seconds, repeats = chance.uniform(0.15, 0.3), chance.pick((2, 3, 4))
                case "settle":
                    pose[TIP] += np.clip(chance.normal(0, 0.03, 3), -0.045, 0.045)
                case _:
                    pose[:2] = np.clip(chance.normal(pose[:2], 0.13), low, high)
                    seconds = 1.2 + float(np.linalg.norm(pose[TIP] - before[TIP])) * chance.uniform(7, 13)
            pose[TIP] += HAND * (unit(pose[AIM]) - unit(before[AIM]))  # The wrist stays where it is.
            for target in ([pose, before] * repeats)[: -1 if chance.odds(0.45) else None]:
                performer.hand.move(target, seconds / repeats**0.3)
                performer.hand.wait(chance.uniform(-0.05, 0.4) * (repeats == 1))
            performer.hold(chance.scale(0.1, 0.9))
        if chance.odds(0.7):
            performer.lower()

    def rigged(self, company: float, shape: HandShape | None = None) -> RiggedScene:
        """`company` is the probability of each further person. `shape` is for the performer's preferred hand."""
        chance, seconds, actors = self._chance, self._actor.gather(), [self._actor]
        first_person = self.shot is Shot.FIRST_PERSON
        while not first_person and len(actors) < 3 and chance.odds(company):
            actors.append(self._bystander(seconds))
        people = []
        for actor in actors:
            actor.finish(seconds, chance, steady=first_person or shape is not None)
            first = shape if shape and actor is self._actor else HandShape.any(chance)
            other = replace(HandShape.any(chance), palm_metres=first.palm_metres)
            people.append(Person(actor, {side: first if side == actor.side else other for side in SIDES}))
        return RiggedScene(self._camera, people, self._performer.spans, seconds, int(chance.integers(2**62)))


def everyday_scene(chance: Chance) -> RiggedScene:
    stage = _stage(chance)
    if chance.odds(0.1 if stage.shot is Shot.FAR else 0.3):
        stage.busy_hand()
    else:
        idle(stage, chance)
    return stage.rigged(company=0.25)


def commands_scene(chance: Chance) -> RiggedScene:
    stage = _stage(chance)
    gestures = [each for each in vocabulary("commands") if stage.shot in (*each.shots, Shot.FIRST_PERSON)]
    gestures += [each for each in gestures if each.waving or (each.straight and not each.depth)]
    if chance.odds(0.08):
        stage.trimmed(chance.pick(gestures))
    else:
        improvise(gestures, stage, chance)
    return stage.rigged(company=0.15)


def _stage(chance: Chance) -> RiggedStage:
    shot = chance.weighted(SHOTS)
    return RiggedStage(shot, chance, pointing=chance.odds(0.6 if shot is Shot.FIRST_PERSON else 0.2))
