"""What people do in front of a camera when they are not gesturing."""

from collections.abc import Callable

import numpy as np

from handflow.simulate.actor import (
    AIM,
    BEND,
    CROUCH,
    CURL,
    ELBOW,
    HEAD_NOD,
    HEAD_TILT,
    HEAD_TURN,
    HOLDING,
    LEAN,
    MOUTH,
    PLACE,
    ROLL,
    TIP,
    TURN,
    Actor,
    hand_pose,
)
from handflow.simulate.camera import Camera, Shot
from handflow.simulate.rng import Rng
from handflow.simulate.track import Track

Activity = Callable[[Actor, Camera, Rng], None]


def _fidget(actor: Actor, side: int, seconds: float, metres: float, rng: Rng, fingers: float = 0.2) -> None:
    hand, count = actor.hands[side], 60
    size = np.zeros_like(hand.last)
    size[TIP], size[AIM], size[CURL], size[ROLL] = metres, fingers, fingers, fingers
    noise = rng.wander(count, len(size), count / seconds * rng.uniform(0.15, 0.5))
    hand.follow(hand.last + (noise - noise[0]) * size, seconds)


def _shift(actor: Actor, changes: dict[int, float], seconds: float) -> None:
    pose = actor.body.last.copy()
    pose[list(changes)] = actor.pose[list(changes)] + list(changes.values())
    actor.body.move(pose, seconds)


def touch_head(actor: Actor, camera: Camera, rng: Rng) -> None:
    """Also drinking and phoning, and sometimes with both hands."""
    out, down, ahead = rng.pick(
        [(0, -0.15, 0.13), (0.1, -0.22, 0.03), (0.04, -0.24, 0.12), (0.05, -0.36, 0.03), (0, 0.05, 0.14)]
    )
    holding, stay = rng.odds(0.4), rng.scale(0.15, 2.2)
    if holding and rng.odds(0.6):
        reach_out(actor, camera, rng, and_back=False)
    rise, pauses = rng.uniform(0.5, 1.3), rng.uniform(0.1, 0.9) * rng.odds(0.35)  # On the way there.
    for side in (1, -1) if rng.odds(0.15) else (actor.side,):
        tip = rng.normal((side * out, down, ahead), 0.025)
        pose = hand_pose(side, tip, (-side * 0.3, -0.5, -0.2), rng.uniform(0.1, 0.9, 2), rng.uniform(0, 2), holding)
        pose[ELBOW] = side * rng.uniform(0.15, 0.55), rng.uniform(0.05, 0.35), 0.2
        beside = pose.copy()
        beside[TIP] += rng.normal((side * 0.17, 0.04, 0.08), (0.07, 0.09, 0.04))
        if pauses:
            actor.reach(side, beside, rise, rng)
            _fidget(actor, side, pauses, 0.008, rng)
        actor.reach(side, pose, rise, rng)
        _fidget(actor, side, stay, rng.scale(0.002, 0.018), rng)
        if rng.odds(0.45):  # Tipping a cup, or smoothing the hair: the elbow goes up and comes down.
            tipped = actor.hands[side].last.copy()
            tipped[TIP] += rng.normal((0, -0.06, 0), 0.03)
            tipped[ELBOW] = side * rng.uniform(0.2, 0.55), rng.uniform(-0.2, 0.1), 0.2
            actor.hands[side].move(tipped, rng.uniform(0.4, 1))
            actor.hands[side].wait(rng.uniform(0, 0.6))
            actor.hands[side].move(pose, rng.uniform(0.4, 1))
        if pauses and rng.odds(0.5):
            actor.reach(side, beside, rng.uniform(0.6, 1.3), rng)
            actor.hands[side].wait(rng.uniform(0, 0.6))
        actor.lower(side, rng)
    actor.body.wait(rise + pauses)
    _shift(actor, {HEAD_NOD: rng.normal(-0.1, 0.2), HEAD_TILT: rng.normal(0, 0.1)}, 0.7)


def reach_out(actor: Actor, camera: Camera, rng: Rng, and_back: bool = True) -> None:
    """For something on a desk or shelf, or towards the screen."""
    side, seconds = actor.side, rng.uniform(0.6, 1.4)
    ahead = min(rng.uniform(0.1, 0.55), abs(camera.position[2]) + 0.5 * (camera.shot is Shot.FIRST_PERSON) - 0.15)
    tip = (
        side * rng.uniform(-0.15, 0.8),
        rng.uniform(0.25, 0.6) if rng.odds(0.8) else rng.uniform(-0.5, 0.25),
        ahead,
    )
    actor.reach(side, hand_pose(side, tip, roll=rng.uniform(0, 2)), seconds, rng)
    effort = rng.uniform(0, 1)
    _shift(actor, {LEAN: tip[0] * 0.3 * effort, BEND: 0.3 * effort, TURN: tip[0] * effort, HEAD_TURN: tip[0]}, seconds)
    _fidget(actor, side, rng.scale(0.15, 1.2), 0.012, rng)
    actor.gather()
    _shift(actor, dict.fromkeys((LEAN, BEND, TURN, HEAD_TURN), 0), rng.uniform(0.6, 1.3))
    if and_back:
        actor.lower(side, rng)


def potter(actor: Actor, camera: Camera, rng: Rng) -> None:
    """Unhurried handling of something, anywhere in reach."""
    side, holding = actor.side, rng.odds(0.5)
    furthest = min(0.45, abs(camera.position[2]) - 0.2)
    low, high = np.array([side * 0.2 - 0.35, -0.4, 0.08]), np.array([side * 0.2 + 0.35, 0.5, furthest])
    tip = rng.uniform(low, high)
    for _ in range(rng.integers(2, 5)):
        pose = hand_pose(side, tip, rng.normal(0, 0.5, 3), rng.uniform(0.2, 1, 2), rng.normal(1, 0.8), holding)
        pose[ELBOW] = side * rng.uniform(0.2, 0.55), rng.uniform(-0.1, 0.4), 0.15
        metres = float(np.linalg.norm(tip - actor.hands[side].last[TIP]))
        actor.reach(side, pose, 0.4 + min(metres, 0.3) * rng.uniform(1.8, 4), rng)
        _fidget(actor, side, rng.scale(0.1, 0.9), 0.007, rng)
        tip = np.clip(tip + rng.normal(0, (0.1, 0.1, 0.06)), low, high)
    actor.lower(side, rng)


def talk(actor: Actor, camera: Camera, rng: Rng) -> None:
    """Beats and open palms in front of the chest, with one hand or both."""
    sides = (1, -1) if rng.odds(0.65) else (actor.side,)
    height, together = rng.uniform(0.08, 0.42), rng.uniform(0, 1)
    size = rng.scale(0.025, 0.125 if len(sides) > 1 else 0.08)  # A wide beat of one hand is a swipe.
    ahead = min(0.3, abs(camera.position[2]) / 2) if camera.shot is not Shot.FIRST_PERSON else 0.4
    for beat in range(rng.integers(4, 10)):
        shared, seconds = rng.normal(0, size, 3), rng.uniform(0.22, 0.6) + 0.3 * (beat == 0)
        pause = rng.uniform(-0.1, 0.1) if rng.odds(0.7) else rng.uniform(0.1, 0.7)
        flourish = rng.normal((0, -size, 0), size) * rng.odds(0.3)  # The hands go round, not straight.
        for side in sides:
            tip = np.array([0.16, height, ahead]) + shared * together + rng.normal(0, size, 3) * (1 - together / 2)
            pose = hand_pose(
                side, tip * (side, 1, 1), rng.normal(0, 0.5, 3), rng.uniform(0, 0.6, 2), rng.normal(1.3, 0.6)
            )
            actor.reach(side, pose, seconds, rng)
            if flourish.any():
                actor.hands[side].wait(-seconds)
                actor.hands[side].move(pose, seconds, np.pad(flourish * (side, 1, 1), (0, len(pose) - 3)))
            actor.hands[side].wait(pause)
        spread = {HEAD_TURN: 0.12, HEAD_NOD: 0.08, HEAD_TILT: 0.05, LEAN: 0.015, TURN: 0.05, MOUTH: 0.8}
        _shift(actor, {column: rng.normal(0, amount) for column, amount in spread.items()}, seconds + max(pause, 0))
    for side in sides:
        actor.lower(side, rng)


def show_hand(actor: Actor, camera: Camera, rng: Rng) -> None:
    """Raise a hand, hold it there or count on its fingers, and put it down."""
    side, first_person = actor.side, camera.shot is Shot.FIRST_PERSON
    ahead = rng.uniform(0.35, 0.55) if first_person else min(rng.uniform(0.1, 0.35), camera.position[2] / 2)
    low, high = camera.in_view(ahead) * 0.7 + camera.in_view(ahead).mean(axis=0) * 0.3
    tip = np.clip(rng.normal((side * 0.27, -0.1), (0.12, 0.2)), low, high)
    if first_person:
        tip = rng.uniform(low, high)
    pose = hand_pose(side, (*tip, ahead), (0, -1.5, 0), rng.pick([(0, 0), (0, 1), (1, 1)]), rng.normal(0, 0.4))
    actor.reach(side, pose, rng.uniform(0.55 if first_person or camera.shot is Shot.CLOSE else 0.38, 1.3), rng)
    busy = first_person or rng.odds(0.5)
    _fidget(
        actor,
        side,
        rng.uniform(0.5, 3),
        rng.scale(0.003, 0.016) if busy else 0.002,
        rng,
        0.55 if busy else 0.03,
    )
    actor.lower(side, rng)


def use_both_arms(actor: Actor, camera: Camera, rng: Rng) -> None:
    """Stretching, folding the arms, clapping, handling something."""
    out, down, ahead = rng.pick(
        [(0.3, -0.65, 0), (0.75, 0, 0), (-0.17, 0.22, 0.15), (0.04, 0.15, 0.28), (0.08, 0.35, 0.3)]
    )
    rise, stay, repeats = rng.uniform(0.6, 1.4), rng.uniform(0.3, 2), rng.integers(2, 7) * rng.odds(0.4)
    for side in (1, -1):
        pose = hand_pose(side, rng.normal((side * out, down, ahead), 0.03), roll=1.3)
        pose[HOLDING] = 0 < out < 0.1 and rng.odds(0.5)
        actor.hands[side].wait(rng.uniform(0, 0.2))
        actor.reach(side, pose, rise, rng)
        apart = pose.copy()
        apart[0] += side * 0.1
        for target in [apart, pose] * repeats * (abs(out) < 0.1):
            actor.hands[side].move(target, 0.18)
        _fidget(actor, side, stay, rng.scale(0.004, 0.03), rng)
        actor.lower(side, rng)


def move_head(actor: Actor, camera: Camera, rng: Rng) -> None:
    """Nodding, shaking, rolling, or looking about."""
    seconds, size = rng.uniform(1.2, 4), rng.scale(0.15, 0.8)
    poses, columns = np.tile(actor.body.last, (120, 1)), [HEAD_TURN, HEAD_NOD, HEAD_TILT]
    phase = np.linspace(0, 2 * np.pi * seconds * rng.scale(0.35, 2.2) * min(1, 0.45 / size), 120)[:, None]
    if rng.odds(0.55):
        weights = rng.pick([(1.3, 0, 0), (0, 0.7, 0), (0, 0, 0.7), (1, 0.7, 0), (0, 0.7, 0.7)])
        angles = np.sin(phase + np.array([0, np.pi / 2 * rng.sign(), 0])) * weights
    else:
        angles = rng.wander(120, 3, 120 / seconds * rng.uniform(0.4, 1)) * (1, 0.4, 0.4)
    angles *= size * np.minimum(1, np.linspace(0, 6, 120))[:, None] * np.minimum(1, np.linspace(6, 0, 120))[:, None]
    poses[:, columns] += angles
    poses[:, [TURN, BEND, LEAN]] += angles * rng.uniform(0, 0.25)
    poses[:, MOUTH] += np.abs(rng.wander(120, 1, 6)[:, 0]) * rng.odds(0.5)
    actor.body.follow(poses, seconds)


def shift_weight(actor: Actor, camera: Camera, rng: Rng) -> None:
    """Leaning, swaying, swivelling or bending down."""
    size = rng.scale(0.4, 2)
    for _ in range(rng.integers(1, 5)):
        spread = {0: 0.05, 2: 0.06, LEAN: 0.1, BEND: 0.12, TURN: 0.3, HEAD_TURN: 0.25}
        changes = {column: rng.normal(0, amount * size) for column, amount in spread.items()}
        if camera.shot is Shot.FAR and rng.odds(0.3):
            changes |= {BEND: rng.uniform(0.5, 1.3), TURN: rng.normal(0, 1)}
        _shift(actor, changes, rng.uniform(0.5, 1.4))
        actor.body.wait(rng.uniform(-0.2, 0.6))
    _shift(actor, dict.fromkeys((0, 2, LEAN, BEND, TURN), 0), 1)


def sit_or_stand(actor: Actor, camera: Camera, rng: Rng) -> None:
    for _ in range(rng.integers(1, 3)):
        pose, bow = actor.body.last.copy(), np.zeros_like(actor.body.last)
        pose[CROUCH] = rng.uniform(0.3, 0.5) * (-1 if actor.seated else 1) * (abs(pose[CROUCH]) < 0.1)
        bow[BEND] = rng.uniform(0.2, 0.8)
        actor.body.move(pose, rng.uniform(0.9, 2), bow)
        actor.body.wait(rng.uniform(0.2, 1))


def walk(actor: Actor, camera: Camera, rng: Rng) -> None:
    """Across the picture, out of it and back, or towards the camera and away."""
    actor.seated = False
    for _ in range(rng.integers(1, 3)):
        pose = actor.body.last.copy()
        z = min(pose[2] + rng.normal(0, 1.5) * rng.odds(0.6), abs(camera.position[2]) - 0.6)
        left, right = camera.in_view(z)[:, 0]
        x = rng.normal(pose[0], 0.4) if abs(z - pose[2]) > 1 else rng.uniform(left - 0.6, right + 0.6)
        way = np.array([x, 0, z]) - pose[PLACE]
        pose[TURN] = np.arctan2(way[0], way[2])
        actor.body.move(pose, 0.6)
        actor.body.wait(-0.4)
        pose = pose.copy()
        pose[PLACE] += way
        actor.body.move(pose, min(4.5, 0.8 + float(np.linalg.norm(way)) / rng.uniform(0.6, 1.4)))
        actor.body.wait(rng.uniform(-0.3, 0.5))


def come_in(actor: Actor, camera: Camera, rng: Rng) -> None:
    """The scene opens with the actor beside or under the camera, and they walk to their place."""
    actor.seated, pose = False, actor.pose.copy()
    pose[PLACE] = rng.normal(camera.position[0], 0.5), 0, camera.position[2] - rng.uniform(0.1, 0.7)
    way = actor.pose[PLACE] - pose[PLACE]
    pose[TURN] = np.arctan2(way[0], way[2])
    actor.body = Track(pose.copy())
    pose[PLACE] += way * rng.uniform(1, 1.7)
    actor.body.move(pose, 0.8 + float(np.linalg.norm(way)) / rng.uniform(0.7, 1.6))


def keep_still(actor: Actor, camera: Camera, rng: Rng) -> None:
    actor.body.wait(rng.uniform(0.5, 3))


_OF_THE_HANDS: dict[Activity, float] = {reach_out: 2.5, talk: 4, show_hand: 2, use_both_arms: 1.2, keep_still: 0.5}
_IN_PLACE: dict[Activity, float] = {**_OF_THE_HANDS, touch_head: 4.5, potter: 1.2, move_head: 2.5, shift_weight: 1.5}
_ANYWHERE: dict[Activity, float] = {**_IN_PLACE, sit_or_stand: 1.2, walk: 2.5}


def pass_time(actor: Actor, camera: Camera, rng: Rng, stay: bool = False) -> None:
    """One everyday activity. With `stay`, the actor ends where they began."""
    activities = _OF_THE_HANDS if camera.shot is Shot.FIRST_PERSON else _IN_PLACE if stay else _ANYWHERE
    actor.gather()
    rng.weighted(activities)(actor, camera, rng)
    actor.gather()
