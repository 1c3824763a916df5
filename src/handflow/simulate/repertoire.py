"""The mix of scenes that models learn from."""

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from handflow.simulate.camera import Shot
from handflow.simulate.gestures import FIGURES, SWIPES, WAVE, Gesture, vocabulary
from handflow.simulate.invention import INVENTED, invent, turned
from handflow.simulate.rng import Rng
from handflow.simulate.scenes import Scene, Stage, idle, improvise

EVERYDAY = "everyday"
TILTED_SHARE = 0.35
MISHAP_SHARE = 0.14

# What is left of common frame rates once the motion reader has dropped the frames that come too soon.
_RATES = {15.0: 10, 12.5: 3, 12.0: 2, 10.0: 1.5, 16.0: 1, 20.0: 1.5, 8.0: 0.5}


@dataclass(frozen=True)
class _Mix:
    shots: tuple[float, float, float, float]  # The weight of each Shot.
    trimmed: float
    pointing: float
    strangers: tuple[Gesture | None, ...]  # Gestures that this model has to ignore. None is a scribble.
    stranger_share: float


_MIXES = {
    "commands": _Mix((3.4, 3.4, 2.6, 0.6), 0.1, 0.2, (None,), 0.01),
    "shapes": _Mix((0.8, 1.5, 0.8, 7), 0.65, 0.75, (None,) * 14 + (WAVE,), 0.25),
    "digits": _Mix((1.7, 3.5, 2.2, 2.6), 0.6, 0.65, (None, None, None, WAVE, *SWIPES[:2], FIGURES[-1]), 0.07),
    EVERYDAY: _Mix((3, 3, 3.4, 0.8), 0, 0, (), 0),
    INVENTED: _Mix((2, 3, 2, 3), 0.35, 0.5, (), 0),
}
SUBJECTS = tuple(_MIXES)


def practice_scene(subject: str, rng: Rng) -> Scene:
    """`subject` is a built-in model's name, INVENTED, or EVERYDAY for scenes that every model has to ignore."""
    if subject == INVENTED:
        return _invented_scene(invent(rng), rng)
    mix = _MIXES[subject]
    stage = _stage(mix, rng)
    if subject == EVERYDAY:
        idle(stage, rng)
        scene = stage.scene(rng.weighted(_RATES))
        if rng.odds(MISHAP_SHARE):
            return replace(scene, sensor=scene.sensor.with_mishap(scene.seconds, rng))
        return scene
    gestures = [each for each in vocabulary(subject) if stage.shot in (*each.shots, Shot.FIRST_PERSON)]
    gestures += [each for each in gestures if each.depth]  # A hand that comes nearer is the hardest to learn.
    _perform(mix.strangers if rng.odds(mix.stranger_share) else gestures, stage, mix, rng)
    return stage.scene(rng.weighted(_RATES))


def _invented_scene(gesture: Gesture, rng: Rng) -> Scene:
    """A user's camera may be tilted, so some scenes are too. The path is turned back, to look as it was drawn."""
    mix = _MIXES[INVENTED]
    degrees = rng.uniform(-60, 60) * rng.odds(TILTED_SHARE)
    stage = _stage(mix, rng)
    _perform([replace(gesture, paths=tuple(turned(path, -degrees) for path in gesture.paths))], stage, mix, rng)
    scene = stage.scene(rng.weighted(_RATES))
    roll = cmath.rect(rng.uniform(0.7, 1), math.radians(degrees)) if degrees else 1
    return replace(scene, sensor=replace(scene.sensor, roll=roll))


def _stage(mix: _Mix, rng: Rng) -> Stage:
    return Stage(rng.weighted(dict(zip(Shot, mix.shots, strict=True))), rng, rng.odds(mix.pointing))


def _perform(gestures: Sequence[Gesture | None], stage: Stage, mix: _Mix, rng: Rng) -> None:
    if rng.odds(mix.trimmed):
        stage.trimmed(rng.pick(gestures))
    else:
        improvise(gestures, stage, rng)
