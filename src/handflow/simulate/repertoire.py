"""The mix of scenes that the built-in models learn from."""

from dataclasses import dataclass

from handflow.simulate.camera import Shot
from handflow.simulate.chance import Chance
from handflow.simulate.gestures import FIGURES, SWIPES, WAVE, Gesture, vocabulary
from handflow.simulate.scenes import Scene, Stage, idle, improvise

EVERYDAY = "everyday"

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
    "commands": _Mix((3, 3.2, 3.2, 0.6), 0.1, 0.2, (None,), 0.01),
    "shapes": _Mix((0.8, 1.5, 0.8, 7), 0.65, 0.75, (None,) * 14 + (WAVE,), 0.2),
    "digits": _Mix((1.7, 3.5, 2.2, 2.6), 0.6, 0.65, (None, None, None, WAVE, *SWIPES[:2], FIGURES[-1]), 0.07),
    EVERYDAY: _Mix((3, 3, 3.4, 0.8), 0, 0, (), 0),
}
SUBJECTS = tuple(_MIXES)


def practice_scene(subject: str, chance: Chance) -> Scene:
    """`subject` is a built-in model's name, or EVERYDAY for scenes that all of them have to ignore."""
    mix = _MIXES[subject]
    stage = Stage(chance.weighted(dict(zip(Shot, mix.shots, strict=True))), chance, chance.odds(mix.pointing))
    if subject == EVERYDAY:
        idle(stage, chance)
    else:
        gestures = mix.strangers if chance.odds(mix.stranger_share) else vocabulary(subject)
        if chance.odds(mix.trimmed):
            stage.trimmed(chance.pick(gestures))
        else:
            improvise(gestures, stage, chance)
    return stage.scene(chance.weighted(_RATES))
