"""What the simulator rehearses: the paths that were shown, and other paths that must not be taken for them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from handflow.arrays import Floats
from handflow.motion.paths import corners_of, distances, evenly_spaced, straightness
from handflow.simulate.chance import Chance
from handflow.simulate.gestures import WAVE, Gesture, vocabulary
from handflow.simulate.invention import invent, turned
from handflow.terms import View
from handflow.training.teaching.traces import Rehearsal

STRANGER, EARLIER = "stranger", "earlier"  # Taught gestures are labelled with their index.
SAME_FIGURE, OTHER_FIGURE = 0.36, 0.62  # Distances between paths.
STRAIGHT = 0.88
WAYS_OF_AN_EARLIER = 6
SMALLEST_PATH = 0.05  # In mean sides of the picture. Anything less is the fingers moving, or noise.
RENDERED_SCENES, TRACED_SCENES = 520, 1500
_SCENES_IN_A_JOB = {False: 10, True: 100}


@dataclass(frozen=True)
class Shown:
    """A path, and how long it took if it came from a clip."""

    path: Floats
    seconds: float | None = None


def gestures_to_rehearse(shown: Mapping[int, Sequence[Shown]]) -> list[Gesture]:
    """Each class gets as many entries as any other, so that all are rehearsed equally."""
    most = max(map(len, shown.values()), default=0)
    return [
        gesture
        for label, each in shown.items()
        for index in range(most if each else 0)
        for gesture in _ways(str(label), each[index % len(each)])
    ]


def is_swipe(shown: Sequence[Shown]) -> bool:
    return 2 * sum(straightness(corners_of(each.path)) > STRAIGHT for each in shown) > len(shown)


def _ways(label: str, shown: Shown) -> list[Gesture]:
    """The path as it was seen, and the clean figure that was probably meant."""
    seen = evenly_spaced(shown.path, 40)
    return [_gesture(label, points, shown.seconds) for points in (seen, corners_of(seen))]


def _gesture(label: str, points: Floats, seconds: float | None = None) -> Gesture:
    straight = straightness(points) > STRAIGHT
    return Gesture(label, (points,), (0.27 if straight else 0.2, 0.95), straight=straight, seconds=seconds)


def strangers_to(taught: Sequence[Gesture], unwanted: Sequence[Floats], chance: Chance) -> list[Gesture | None]:
    """Near misses teach the most: the same figures turned, flipped, backwards or left unfinished.

    `unwanted` are sketches of `none`.
    """
    own = [each.paths[0] for each in taught]
    candidates = [
        replace(each, label=STRANGER, paths=(chance.pick(each.ways),), cycles=None, waving=False)
        for each in (*vocabulary("shapes"), WAVE)
    ]
    candidates += [replace(invent(chance), label=STRANGER) for _ in range(16)]
    for index in chance.permutation(len(own))[:20]:
        path = evenly_spaced(own[index], 40)
        changed = turned(path, chance.uniform(70, 290)), path[::-1], path * chance.pick([(-1, 1), (1, -1)])
        candidates += [_gesture(STRANGER, each) for each in (*changed, path[:20], path[20:])]
    strangers = _unlike(candidates, own, OTHER_FIGURE)
    sketched = _unlike([_gesture(STRANGER, path) for path in unwanted], own, SAME_FIGURE)
    sketched *= len(strangers) // max(1, len(sketched)) + 1
    return [*strangers, *sketched, *[None] * (1 + len(strangers) // 4)]


def earlier_gestures(taught: Sequence[Gesture], known: Mapping[str, Sequence[Floats]]) -> list[Gesture]:
    """Those of a base model, which have to go on working. `known` has the paths of each, if it has any."""
    # No stored path says how a push is made, or how a circle or a wave goes on.
    pathless = {each.label: each for each in vocabulary("commands") if each.depth or each.cycles}
    own, gestures = [each.paths[0] for each in taught], []
    for label, paths in known.items():
        ways = _unlike([_gesture(EARLIER, path) for path in paths], own, SAME_FIGURE)
        if label in pathless and len(ways) == len(paths):
            ways = [replace(pathless[label], label=EARLIER)]
        gestures += (ways * WAYS_OF_AN_EARLIER)[:WAYS_OF_AN_EARLIER]
    return gestures


def _unlike(candidates: list[Gesture], paths: list[Floats], least: float) -> list[Gesture]:
    if not candidates or not paths:
        return candidates
    apart = distances([each.paths[0] for each in candidates], paths).min(axis=1)
    return [each for each, distance in zip(candidates, apart, strict=True) if distance > least]


def rehearsals(
    taught: Sequence[Gesture],
    strangers: Sequence[Gesture | None],
    earlier: Sequence[Gesture],
    view: View | None,
    effort: float,
    seed: int,
) -> list[Rehearsal]:
    """`effort` scales the number of scenes. The earlier gestures add as many again, in any view."""
    jobs = []
    for traced, scenes in ((False, RENDERED_SCENES), (True, TRACED_SCENES)):
        size = _SCENES_IN_A_JOB[traced]
        for index in range(max(3, int(np.ceil(scenes * effort / size)))):
            strange = not taught or index % 6 == 1
            jobs.append(Rehearsal(strangers if strange else taught, view, size, traced, (seed, index)))
            if earlier:
                jobs.append(Rehearsal(earlier, None, size, traced, (seed, index, 1)))
    return jobs
