"""Swipes and waves as people make them near a camera: mostly from the wrist, with the hand turning."""

import numpy as np

from handflow.arrays import Floats, unit
from handflow.simulate.actor import AIM, CURL, ELBOW, ROLL, TIP, hand_pose
from handflow.simulate.camera import Shot
from handflow.simulate.figure import HAND
from handflow.simulate.gestures import Gesture
from handflow.simulate.performance import Performer
from handflow.simulate.track import least_jerk

UP, AHEAD = np.array([0.0, -1, 0]), np.array([0.0, 0, 1])
STIFFNESS = 4  # An aim this long outweighs the forearm's direction.
POSES = 60
_TIP_METRES = {Shot.CLOSE: (0.12, 0.42), Shot.MEDIUM: (0.15, 0.55), Shot.FAR: (0.3, 0.7)}


class WristPerformer(Performer):
    _winds_up: Floats | None = None  # Where the hand waits before it draws back for the stroke.

    def plan(self, gesture: Gesture | None) -> tuple[Floats, float, float]:
        self._winds_up = None
        if gesture is None or gesture.depth or self._first_person:
            return super().plan(gesture)
        if self._rng.odds(0.75 if self._camera.shot is Shot.FAR else 0.25):
            return super().plan(gesture)
        if gesture.straight:
            return self._swipe(np.array([*unit(gesture.paths[0][-1] - gesture.paths[0][0]), 0]))
        return self._wave() if gesture.waving else super().plan(gesture)

    def begin_at(self, pose: Floats) -> None:
        super().begin_at(pose if self._winds_up is None else self._winds_up)
        self._wind_up(pose)

    def get_ready(self, pose: Floats, pause: bool = False) -> None:
        super().get_ready(pose if self._winds_up is None else self._winds_up, pause)
        self._wind_up(pose)

    def come_back(self, poses: Floats, seconds: float, share: float) -> None:
        rng = self._rng
        if rng.odds(0.3):
            return super().come_back(poses, seconds, share)
        pause = rng.uniform(-0.08, 0.25) if rng.odds(0.7) else rng.uniform(0.25, 0.8)
        self.hand.wait(pause)
        target = poses[-1] + (poses[0] - poses[-1]) * share
        bow = np.zeros_like(target)
        bow[1] = abs(poses[0, 0] - poses[-1, 0]) * rng.normal(-0.05, 0.14)
        seconds = max(0.35, min(seconds, 1) * rng.uniform(0.7, 1.6) * share) + max(0, pause - 0.25)
        return self.hand.move(target, seconds, bow)

    def _wind_up(self, pose: Floats) -> None:
        if self._winds_up is not None:
            self.hold(self._rng.scale(0.05, 0.8))
            self.hand.move(pose, self._rng.uniform(0.35, 0.8))
            self.hand.wait(self._rng.uniform(-0.08, 0.2))

    def _swipe(self, way: Floats) -> tuple[Floats, float, float]:
        rng, shot, upright = self._rng, self._camera.shot, bool(way[1])
        sweep = np.radians(rng.uniform(10, 80) if rng.odds(0.6) else rng.uniform(80, 160))
        if upright:  # The hand flaps, with its palm down or leading.
            middle = unit(AHEAD + UP * rng.normal(0.35, 0.4) - np.array([self._side * rng.scale(0.05, 1.5), 0, 0]))
            roll = rng.normal(2.7 if way[1] < 0 and rng.odds(0.5) else 0.1, 0.35)
        else:  # Between a door, with the fingers towards the camera, and a wiper.
            middle = unit(AHEAD * rng.uniform(0.05, 1) + UP * rng.uniform(-0.1, 1) + way * rng.normal(0, 0.25))
            roll = rng.normal(1.4 if rng.odds(0.6) else 0.1, 0.4)
        share = least_jerk(POSES)
        share = np.interp(np.linspace(0, 1, POSES) ** rng.scale(0.7, 1.3), np.linspace(0, 1, POSES), share[:, 0])
        along = share[:, None] - 0.5
        aims = middle * np.cos(sweep * along) + unit(way - middle * (way @ middle)) * np.sin(sweep * along)
        from_wrist = HAND * float((aims[-1] - aims[0]) @ way)
        metres = max(rng.scale(*_TIP_METRES[shot]) * (0.85 if upright else 1), from_wrist)
        slanted = way + rng.normal(0, (0.16, 0.16, 0.3))
        # A sideways stroke often sags, and may drop into its line and rise out of it like a U.
        bow = rng.normal((0, 0.06, 0.08), (0.07, 0.15, 0.1)) * (1 - np.abs(way)) * metres
        wrists = slanted * (metres - from_wrist) * along + bow * (1 - np.abs(2 * along) ** rng.scale(2, 9))
        poses = self._posed(wrists, aims, roll + along[:, 0] * rng.normal(0, 0.6))
        if rng.odds(0.2):  # The fingers finish the stroke.
            poses[:, CURL] += rng.uniform(0.1, 0.5) * (share[:, None] if rng.odds(0.7) else 1 - share[:, None])
        if rng.odds(0.4):
            self._winds_up = poses[0] + (poses[-1] - poses[0]) * rng.uniform(0.1, 0.5)
            self._winds_up[1] -= rng.uniform(-0.01, 0.06) * (not upright)
        return poses, rng.uniform(0.3, 1.5 if not upright or metres < 0.33 else 1.0), 1.0

    def _wave(self) -> tuple[Floats, float, float]:
        rng, cycles = self._rng, self._rng.integers(4, 10) / 2
        sideways = np.array([1.0, rng.normal(0, 0.25), 0])
        middle = unit(UP * rng.uniform(0.1, 1) + AHEAD * rng.uniform(0, 1) ** 2 + sideways * rng.normal(0, 0.15))
        metres = rng.scale(0.09 if self._camera.shot is Shot.FAR else 0.03, 0.22)
        count = int(cycles * 24)
        phase = np.linspace(0, 2 * np.pi * cycles, count)[:, None] + 0.35 * rng.wander(count, 1, 24)
        swing = np.cos(phase - phase[0]) * rng.sign() * metres / 2 * (1 + 0.22 * rng.wander(count, 1, 20))
        of_wrist = rng.uniform(0.1, 1)
        aims = unit(middle + sideways * swing * of_wrist / HAND)
        rolls = rng.normal(1.4 if rng.odds(0.2) else 0, 0.35) + swing[:, 0] / metres * rng.normal(0, 0.7)
        poses = self._posed(sideways * swing * (1 - of_wrist) + 0.008 * rng.wander(count, 3, 30), aims, rolls)
        return poses, cycles * (0.2 + metres) * rng.scale(0.9, 2.1), 1.5 / cycles

    def _posed(self, wrists: Floats, aims: Floats, rolls: Floats) -> Floats:
        """Puts a movement of the wrist about the origin somewhere in reach, with its middle in view."""
        rng, side = self._rng, self._side
        tips = wrists + HAND * aims
        tips[:, 2] += self._z - tips[:, 2].max() + 0.05
        low, high = self._camera.in_view(self._z)
        inset = (high - low) * (0.3, 0.25)
        palm = np.clip(rng.normal((side * 0.13, 0.05), (0.12, 0.15)), low + inset, high - inset * rng.uniform(0.6, 1))
        tips[:, :2] += palm - self._aside(self._z, palm[1]) - (wrists + 0.4 * HAND * aims)[:, :2].mean(axis=0)
        poses = np.tile(hand_pose(side, (0, 0, 0), curl=self._curl), (len(tips), 1))
        poses[:, TIP], poses[:, AIM], poses[:, ROLL] = tips, STIFFNESS * aims, rolls
        poses[:, ELBOW] = side * rng.uniform(0.2, 0.5), rng.uniform(0.2, 0.45), rng.uniform(0, 0.15)
        return poses
