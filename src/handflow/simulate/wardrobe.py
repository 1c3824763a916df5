"""What a person looks like: build, skin, hair and clothes, as coloured rods fixed to each part of the body."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from handflow.arrays import Floats
from handflow.simulate.rng import Rng

Rod = tuple[ArrayLike, ArrayLike, float, Floats]  # Two ends, a radius and a colour.


@dataclass(frozen=True)
class Rods:
    ends: Floats
    radii: Floats
    colours: Floats

    @classmethod
    def of(cls, rods: list[Rod]) -> Rods:
        return cls(
            np.array([rod[:2] for rod in rods], float).reshape(-1, 2, 3),
            np.array([rod[2] for rod in rods]),
            np.array([rod[3] for rod in rods]).reshape(-1, 3).clip(0, 255),
        )


@dataclass(frozen=True)
class Look:
    torso: Rods
    leg: Rods
    skull: Rods
    face: Rods  # The mouth comes last.
    upper_arm: Rods
    forearm: Rods
    palm: Rods
    fingers: Rods  # From the little finger to the thumb.
    held: Rods

    def stands_out(self, wall: Floats) -> bool:
        """Whether the hand is plainly lighter or darker than both the shirt and the wall."""
        return all(abs(self.palm.colours.mean() - behind.mean()) > 35 for behind in (self.torso.colours[0], wall))

    def unshaded(self, rng: Rng) -> Look:
        """Against the light or in a dim room, an arm is an outline with little inside it for flow to hold on to."""
        detail, light = rng.uniform(0, 0.4), rng.uniform(0.15, 1)
        skin = self.palm.colours[0]

        def flat(rods: Rods, colour: Floats) -> Rods:
            return replace(rods, colours=light * (colour + detail * (rods.colours - colour)))

        upper_arm, forearm = (flat(limb, limb.colours[0]) for limb in (self.upper_arm, self.forearm))
        return replace(
            self, upper_arm=upper_arm, forearm=forearm, palm=flat(self.palm, skin), fingers=flat(self.fingers, skin)
        )

    def hand_only(self, rng: Rng) -> Look:
        """A glove on a dark stage, or a marker: nothing but the hand is seen."""
        nothing = Rods.of([])
        look = replace(self, upper_arm=nothing, forearm=self.forearm if rng.odds(0.3) else nothing)
        if rng.odds(0.5):
            return look
        blob = Rods.of(
            [((0, 0.13, 0), (0, rng.uniform(0.07, 0.13), 0), rng.uniform(0.015, 0.05), self.palm.colours[0])]
        )
        return replace(look, palm=blob, fingers=replace(self.fingers, radii=np.zeros(5)))


def any_colour(rng: Rng) -> Floats:
    colour: Floats = rng.uniform(15, 235) * (1 + rng.normal(0, rng.uniform(0.02, 0.3), 3))
    return colour.clip(0, 255)


def dress(rng: Rng) -> Look:
    skin = np.array([1, rng.uniform(0.72, 0.84), rng.uniform(0.58, 0.74)]) * rng.uniform(60, 245)
    shirt = any_colour(rng) * (0.25 if rng.odds(0.25) else 1)
    pattern = any_colour(rng) if rng.odds(0.3) else None
    hand = any_colour(rng) if rng.odds(0.1) else skin * rng.uniform(0.8, 1.2)
    build, sleeves, spread = rng.uniform(0.85, 1.25), rng.weighted({0: 1, 1: 4, 2: 5}), rng.uniform(0, 1)
    sleeve = shirt * rng.uniform(0.8, 1.2)
    upper_arm = _limb(sleeve if sleeves else skin, 0.052 * build, 0.044 * build, pattern if sleeves else None, rng)
    forearm = _limb(
        sleeve if sleeves == 2 else skin, 0.041 * build, 0.031 * build, pattern if sleeves == 2 else None, rng
    )
    palm: list[Rod] = [((x / 2, 0.015, 0), (x, 0.075, 0), 0.025, hand * rng.uniform(0.85, 1.05)) for x in (-0.02, 0.02)]
    palm.append(((0, 0.03, 0), rng.normal((0, 0.06, 0), 0.01), 0.014, hand * rng.uniform(0.8, 1.15)))
    fingers: list[Rod] = [
        ((x, 0.088, 0), (x * (1 + spread), 0.088 + length, 0), 0.0098, hand * rng.uniform(0.82, 1.1))
        for x, length in ((-0.032, 0.062), (-0.011, 0.08), (0.011, 0.087), (0.032, 0.08))
    ]
    fingers.append(((0.03, 0.03, 0), (0.06 + 0.03 * spread, 0.095, 0), 0.012, hand * rng.uniform(0.85, 1.05)))
    held: Rod = (
        (-0.04, 0.09, 0.03),
        (rng.uniform(0.02, 0.1), 0.11, 0.03),
        rng.uniform(0.025, 0.042),
        any_colour(rng),
    )
    leg = _limb(any_colour(rng) * 0.6, 0.078 * build, 0.06 * build, None, rng)
    parts = [
        _torso(shirt, skin, pattern, build, rng),
        leg,
        *_head(skin, rng),
        upper_arm,
        forearm,
        palm,
        fingers,
        [held],
    ]
    return Look(*map(Rods.of, parts))


def _limb(colour: Floats, thick: float, thin: float, pattern: Floats | None, rng: Rng) -> list[Rod]:
    lit = rng.uniform(-0.45, 0.45) * thin
    rods: list[Rod] = [
        ((0, 0, 0), (0, 0.5, 0), thick, colour * 0.88),
        ((0, 0.5, 0), (0, 0.95, 0), thin, colour * 0.88),
        ((lit, 0.05, 0), (lit, 0.92, 0), thin * 0.55, colour * rng.uniform(0.92, 1.15)),
    ]
    for along in rng.uniform(0.1, 0.9, 2 if pattern is None else 5):
        shade = colour * rng.uniform(0.72, 1.1) if pattern is None else pattern
        rods.append(
            (
                (-0.75 * thin, along, 0),
                (0.75 * thin, along + rng.normal(0, 0.08), 0),
                rng.uniform(0.004, 0.011),
                shade,
            )
        )
    return rods


def _torso(shirt: Floats, skin: Floats, pattern: Floats | None, build: float, rng: Rng) -> list[Rod]:
    half, light = 0.072 * build, rng.normal(0, 0.07)
    rods: list[Rod] = [
        ((x * half, 0.09, 0), (x * half * 0.9, 0.46, 0), 0.105, shirt * (1 + x * light)) for x in (-1, 1)
    ]
    rods += [((0, -0.01, 0), (x * 0.16, 0.035, 0), 0.052, shirt * (1 + x * light)) for x in (-1, 1)]
    rods.append(((0, 0.1, 0.02), (0, 0.44, 0.02), 0.07, shirt))
    for _ in range(9):
        middle = rng.uniform((-0.09, 0.05, 0.05), (0.09, 0.45, 0.09))
        way = rng.normal(0, (0.025, 0.04, 0))
        shade = shirt * rng.uniform(0.7, 1.2) if pattern is None else pattern * rng.uniform(0.7, 1.1)
        rods.append((middle - way, middle + way, rng.scale(0.004, 0.022), shade))
    rods.append(((0, -0.12, 0), (0, -0.03, 0.02), 0.048, skin * 0.8))
    return rods


def _head(skin: Floats, rng: Rng) -> tuple[list[Rod], list[Rod]]:
    """Measured from the neck."""
    hair = np.array([1, 0.8, 0.6]) * rng.scale(15, 190)
    skull: list[Rod] = [((0, -0.17, -0.015), (0, -0.14, -0.015), rng.uniform(0.082, 0.1), hair)]
    if rng.odds(0.35):
        skull += [((x * 0.06, -0.15, -0.02), (x * 0.08, rng.uniform(-0.03, 0.12), -0.01), 0.042, hair) for x in (-1, 1)]
    skull.append(((0, -0.15, 0.02), (0, -0.08, 0.03), 0.069, skin * 0.92))
    face: list[Rod] = [((0, -0.18, 0.07), (rng.normal(0, 0.02), -0.1, 0.07), 0.034, skin * rng.uniform(0.95, 1.12))]
    for x in (-1, 1):
        face.append(((x * 0.02, -0.163, 0.088), (x * 0.048, -0.163, 0.073), 0.004, hair * 0.7))
        face.append(((x * 0.024, -0.143, 0.083), (x * 0.04, -0.143, 0.076), rng.uniform(0.005, 0.009), skin * 0.3))
        face.append(((x * 0.072, -0.14, 0.01), (x * 0.07, -0.115, 0.01), 0.011, skin * 0.8))
    face.append(((-0.03, -0.215, 0.06), (0.04, -0.21, 0.06), rng.uniform(0.012, 0.032), hair))
    if rng.odds(0.2):
        face.append(((-0.025, -0.05, 0.065), (0.025, -0.05, 0.065), 0.035, hair))
    face.append(((-0.008, -0.103, 0.105), (0.008, -0.103, 0.105), 0.007, skin * 0.68))
    face.append(((-0.017, -0.068, 0.088), (0.017, -0.068, 0.088), 0.006, skin * (0.65, 0.45, 0.45)))
    return skull, face
