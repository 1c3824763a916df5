"""Making a gesture, with all that goes with it: raising the hand, coming back, and lowering it."""

from dataclasses import dataclass

import numpy as np

from handflow.arrays import Floats
from handflow.simulate.actor import AIM, BEND, CURL, ELBOW, LEAN, ROLL, SHOULDER_METRES, TIP, TURN, Actor, hand_pose
from handflow.simulate.camera import Camera, Shot
from handflow.simulate.figure import UPPER_ARM
from handflow.simulate.gestures import CIRCLES, WAVE, Gesture
from handflow.simulate.rng import Rng
from handflow.simulate.strokes import Stroke, attempt, scribble
from handflow.simulate.track import Track, least_jerk

LIVELINESS = np.array([0.03, 0.005, 0.02, 0.2, 0.05, 0.06, 0.15, 0.1, 0.12, 0.5, 0])  # Of a body's pose.


@dataclass(frozen=True)
class Span:
    """When a gesture happens, in seconds."""

    label: str
    start: float
    recognisable: float
    end: float


class Performer:
    """Gives one hand of an actor its gestures, in a manner that stays the same throughout a scene."""

    def __init__(self, actor: Actor, camera: Camera, rng: Rng, pointing: bool) -> None:
        self.spans: list[Span] = []
        self._actor, self._camera, self._rng, self._side = actor, camera, rng, actor.side
        self._first_person = camera.shot is Shot.FIRST_PERSON
        self._curl = (0.0, 1.0) if pointing else rng.weighted({(0.0, 0.0): 5, (0.25, 0.3): 3, (1.0, 1.0): 1})
        self._pivots = not self._first_person and rng.odds(0.4)
        self._hails = camera.shot is Shot.FAR and rng.odds(0.4)  # Waves overhead, and slowly.
        if self._first_person:
            self._z = rng.uniform(0.42, 0.6)
        else:
            self._z = min(rng.uniform(0.15, 0.42), camera.position[2] - rng.uniform(0.2, 0.36))

    @property
    def hand(self) -> Track:
        return self._actor.hands[self._side]

    def plan(self, gesture: Gesture | None) -> tuple[Floats, float, float]:
        """The poses of one attempt, how long it takes, and the share that makes it recognisable. None is a scribble."""
        if gesture and gesture.depth:
            return self._thrust()[:: gesture.depth], self._rng.scale(0.3, 1.0), 1.0
        stroke = attempt(gesture, self._rng) if gesture else scribble(self._rng)
        points = self._placed(stroke, gesture)
        return self._poses(points, stroke, gesture), self._seconds(stroke, points, gesture), stroke.recognisable_share

    def begin_at(self, pose: Floats) -> None:
        self._actor.hands[self._side] = Track(pose)

    def get_ready(self, pose: Floats, pause: bool = False) -> None:
        rng = self._rng
        distance = float(np.linalg.norm(pose[TIP] - self.hand.last[TIP]))
        # Close to a webcam, the hand often goes up outside the picture. A brisk raise inside it is a swipe.
        close = self._camera.shot is Shot.CLOSE
        aside = close and rng.odds(0.55 if pose[1] < -0.15 else 0.25)
        seconds = (0.35 + 0.5 * distance) * rng.scale(0.65 if close and not aside else 0.48, 1.6)
        self._actor.reach(self._side, pose, seconds, rng, aside)
        flows_on = rng.odds(0.55) and not pause
        self.hold(-seconds * rng.uniform(0, 0.3) if flows_on else rng.scale(0.25 if pause else 0.05, 0.9))

    def make(self, label: str | None, poses: Floats, seconds: float, recognisable_share: float) -> None:
        start, body = self.hand.now, self._actor.body
        poses = poses - poses[0] + self.hand.last
        self.hand.follow(poses, seconds)
        if label:
            self.spans.append(Span(label, start, start + recognisable_share * seconds, start + seconds))
        if self._first_person:
            return
        # The trunk turns with the arm.
        travel = poses[:, TIP] - poses[0, TIP]
        sway = np.tile(body.last, (len(poses), 1))
        sway[:, TURN] += travel[:, 0] * self._rng.uniform(0, 0.3)
        sway[:, LEAN] += (travel[:, 0] + self._side * travel[:, 1]) * self._rng.uniform(-0.03, 0.06)
        if label == WAVE.label and self._rng.odds(0.4):  # A greeting is made with the whole body.
            lively = self._rng.wander(len(poses), len(LIVELINESS), len(poses) / seconds * 0.9) * LIVELINESS
            sway += (lively - lively[0]) * self._rng.uniform(0.3, 1.3)
        body.now = start
        body.follow(sway, seconds)

    def come_back(self, poses: Floats, seconds: float, share: float) -> None:
        """A swipe's return stroke: soon after it, and lazier, lower or further from the camera."""
        rng = self._rng
        self.hand.wait(rng.uniform(-0.05, 0.35))
        target = poses[-1] + (poses[0] - poses[-1]) * share
        bow = np.zeros_like(target)
        width = abs(poses[0, 0] - poses[-1, 0])
        bow[TIP] = rng.normal(0, 0.03), width * rng.uniform(0, 0.35), -rng.uniform(0, 0.12)
        target[1] += (1 - min(share, 1)) * width * rng.uniform(0, 0.6)
        self.hand.move(target, max(0.4, min(seconds, 0.9) * rng.uniform(1.1, 2)), bow)

    def hold(self, seconds: float) -> None:
        """Keep the hand up, though seldom quite still."""
        if seconds > 0.3 and self._rng.odds(0.4):
            pose = self.hand.last.copy()
            pose[TIP] += self._rng.normal(0, 0.015, 3)
            pose[AIM] += self._rng.normal(0, 0.3, 3)
            pose[ROLL] += self._rng.normal(0, 0.4)
            self.hand.move(pose, seconds)
        else:
            self.hand.wait(seconds)

    def lower(self) -> None:
        self._actor.lower(self._side, self._rng)

    def _thrust(self) -> Floats:
        """The poses of an open hand that goes from the shoulder out towards the camera, or away from it."""
        rng, side, camera = self._rng, self._side, self._camera
        if self._first_person:
            inner, outer = camera.position[2] + rng.uniform(0.17, 0.26), rng.uniform(0.58, 0.68)
        else:
            inner = rng.uniform(0.08, 0.2)
            outer = min(rng.uniform(0.45, 0.65), camera.position[2] - rng.uniform(0.15, 0.24))
            inner = min(inner, outer - 0.15)
        liked, drift, ends = rng.normal((side * 0.2, -0.08), 0.09), rng.normal(0, 0.035, 2), []
        for z in (outer, inner):
            low, high = camera.in_view(z)
            inset = 0.27 * (high - low)
            liked = np.clip(liked, low + inset, high - inset - (0, 0.3 * inset[1]))
            ends.append([*liked - self._aside(z, liked[1]), z])
            liked = liked + drift
        aim = rng.normal((0, -2, 0), (0.4, 0.5, 0.3))
        curl = rng.weighted({(0.0, 0.0): 5, (0.25, 0.3): 2, (1.0, 1.0): 1})
        out, back = (hand_pose(side, tip, aim, curl, rng.normal(0, 0.3)) for tip in ends)
        back[ELBOW] = out[ELBOW] = side * rng.uniform(0.2, 0.55), rng.uniform(0.15, 0.4), 0.05
        if rng.odds(0.25):  # The fingers close as the hand comes in.
            back[CURL] = rng.uniform(0.3, 1)
        poses: Floats = back + (out - back) * least_jerk(40)
        return poses

    def _aside(self, z: float, y: float) -> Floats:
        """The hand is placed from the torso, which is not square to the camera."""
        body = self._actor.body.last
        return np.array([body[TURN] * z + body[LEAN] * (0.5 - y), body[BEND] * z])

    def _placed(self, stroke: Stroke, gesture: Gesture | None) -> Floats:
        """The stroke in metres, somewhere in reach and in view."""
        rng, side, shot = self._rng, self._side, self._camera.shot
        straight = gesture is not None and gesture.straight
        seen = self._camera.in_view(self._z)
        beyond = rng.uniform(0.95, 1.4) if straight and shot is Shot.CLOSE else rng.uniform(0.85, 1.05)
        if gesture is None and rng.odds(0.3):  # Nobody takes care to keep an aimless hand in view.
            beyond = rng.uniform(1.2, 1.9)
        seen = seen.mean(axis=0) + (seen - seen.mean(axis=0)) * beyond
        if self._first_person:  # The hand hangs below its fingertip, and people keep it in sight.
            seen[1, 1] -= 0.15 * (seen[1, 1] - seen[0, 1])
        if gesture and gesture.recorded:  # All of a given stroke has to be seen, and the hand below its fingertip too.
            seen = seen + (seen[1] - seen[0]) * np.array([[0.08, 0.05], [-0.08, -0.25]])
        reach = np.array([[side * 0.22 - 0.58, -0.65], [side * 0.22 + 0.58, 0.42]])
        low, high = np.maximum(seen[0], reach[0]), np.minimum(seen[1], reach[1])
        room, extent = np.maximum(high - low, 0.08), np.maximum(np.ptp(stroke.points, axis=0), 1e-3)
        smallest, largest = gesture.size if gesture else rng.pick([(0.02, 0.2), (0.15, 0.5), (0.3, 0.9)])
        if self._first_person:
            smallest *= 1.7 if gesture in CIRCLES else 0.8 if straight else 1.1
        elif shot is Shot.CLOSE:
            smallest, largest = smallest * 1.6, min(1, largest * 1.1)
        elif not straight:
            largest *= 0.8
        size = rng.uniform(smallest, largest) * (room / extent).min()
        # A swipe may run out of the picture at its ends, but not along its side.
        slack = np.maximum(room - extent * size - (0.12 + 0.5 * room * max(0, 1 - 1 / beyond)) * (extent < 0.5), 0)
        liked = np.array([side * 0.38, -0.28] if gesture and gesture.waving else [side * 0.2, -0.02])
        if self._first_person:
            liked = (low + high) / 2
        elif gesture and gesture.waving and self._hails:
            liked = np.array([side * 0.3, -0.65])
        elif straight and extent[1] > extent[0]:
            liked = np.array([side * (0.1 if shot is Shot.CLOSE else 0.3), -0.15])
        centre = rng.normal(liked, (0.13, 0.17))
        middle = (low + high) / 2
        outside = np.abs(centre - middle) > slack / 2
        centre = np.where(outside, middle + np.sign(centre - middle) * slack / 2 * rng.uniform(-0.5, 1, 2), centre)
        placed: Floats = centre - self._aside(self._z, centre[1]) + stroke.points * size
        return placed

    def _poses(self, points: Floats, stroke: Stroke, gesture: Gesture | None) -> Floats:
        rng, side = self._rng, self._side
        sweeps = gesture is not None and (gesture.straight or gesture.waving)
        aim = np.array([rng.normal(0, 0.3), -1, rng.normal(0, 0.3)])
        aim *= rng.uniform(0, 2) if sweeps else rng.uniform(0.7, 2.5)
        poses = np.tile(hand_pose(side, (0, 0, self._z), aim, self._curl, rng.normal(0, 0.5)), (len(points), 1))
        poses[:, :2] = points
        centre = points.mean(axis=0)
        if gesture and gesture.recorded:  # An upright hand that keeps its angle goes where its fingertip goes.
            poses[:, AIM] = 0, -4, 0
            return poses
        if gesture is None and rng.odds(0.6):
            for part in (AIM, CURL):
                poses[:, part] += rng.scale(0.2, 0.9) * rng.wander(
                    len(poses), part.stop - part.start, rng.uniform(12, 40)
                )
        if self._first_person:
            poses[:, AIM] += np.array([-side * 0.2, -0.8, 0])
            poses[:, ELBOW] = side * rng.uniform(0.05, 0.45), 0.45, 0.2
            return poses
        upper_arm = np.array(
            [0.6 * centre[0] - side * 0.08, centre[1] + rng.uniform(0.05, 0.4), rng.uniform(0.03, 0.2)]
        )
        upright = np.ptp(points[:, 1]) > np.ptp(points[:, 0])
        if sweeps and upright and rng.odds(0.3):  # The forearm swings like a wiper, so the top is further out.
            poses[:, 0] += (
                side * np.ptp(points[:, 1]) * rng.uniform(0.1, 0.6) * ((0.5 - stroke.points[:, 1]) ** 2 - 0.25)
            )
        if sweeps and upright and rng.odds(0.6):  # The elbow goes out, and the forearm is level or nearly so.
            upper_arm = np.array([side * 0.3, rng.uniform(-0.03, 0.2), rng.uniform(0.05, 0.2)])
            poses[:, AIM] = np.array([-side, 0, 0.2]) * rng.uniform(0, 2) * (not self._pivots)
        elbow = np.array([side * SHOULDER_METRES, 0, 0]) + UPPER_ARM * upper_arm / np.linalg.norm(upper_arm)
        if sweeps:  # A figure is drawn with the elbow hanging, or the hand would pass over it and flip the arm.
            poses[:, ELBOW] = elbow
        if self._pivots and self._camera.shot is not Shot.CLOSE:
            poses[:, 2] = elbow[2] + np.sqrt(np.maximum(0.4**2 - ((points - elbow[:2]) ** 2).sum(axis=1), 0.003))
            # A hand that came much nearer the lens than its stroke was placed for would leave the picture.
            poses[:, 2] -= max(0, poses[:, 2].max() - 0.8 * self._z - 0.2 * self._camera.position[2])
            poses[:, AIM] *= 0.25 if sweeps else 0.6
        else:
            poses[:, 2] += rng.uniform(0, 0.2) * self._z * (1 - 4 * (stroke.points**2).sum(axis=1))
        # The wrist does some of the work, and in a flick all of it.
        poses[:, AIM][:, :2] += stroke.points * (rng.scale(0.4, 4.5) if sweeps else rng.uniform(0, 0.9))
        if gesture and gesture.waving:  # The palm may twist, and the hand sinks or rises as it goes on.
            poses[:, ROLL] += stroke.points[:, 0] * rng.normal(0, 1.1)
            poses[:, :2] += np.linspace(-1, 1, len(poses))[:, None] * rng.normal(0, (0.02, 0.035))
        elif sweeps and rng.odds(0.5):
            poses[:, ROLL] = np.pi / 2 + rng.normal(0, 0.4) + stroke.points.sum(axis=1) * rng.normal(0, 1.2)
        return poses

    def _seconds(self, stroke: Stroke, points: Floats, gesture: Gesture | None) -> float:
        rng, metres = self._rng, np.ptp(points, axis=0)
        if gesture and gesture.waving:
            leisure = rng.uniform(0, 0.5) if self._hails else rng.uniform(0, 0.14) * rng.odds(0.4)
            return stroke.length * ((0.1 + 0.6 * float(metres.max())) * rng.scale(0.7, 1.6) + leisure)
        straight = gesture is not None and gesture.straight
        if gesture and gesture.recorded:  # A recording has its pauses in it.
            pace = rng.uniform(1.8, 3.2)
        elif self._first_person:
            pace = rng.uniform(0.6, 7.5) if straight else rng.uniform(1, 5.2 if gesture else 3.2)
        elif not straight:
            pace = rng.scale(0.7, 2.1) if gesture and gesture.cycles else rng.uniform(0.8, 3.0)
        elif metres[0] > metres[1]:
            pace = rng.scale(0.55, 2.2) * (0.85 + float(metres[0]) * rng.uniform(0, 1.3))
        else:  # A slow move up or down is the hand being raised or lowered.
            pace = rng.scale(0.55, 1.7)
        return min((0.2 + 0.3 * stroke.length) * pace, 8.0)
