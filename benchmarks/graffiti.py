"""Renders a stand-in for the Graffiti digits, as the C3D-OFMT paper describes them. Needs the `rebuild` extra.

    python benchmarks/graffiti.py PATHS OUT [--height 240] [--fps 30] [--photos FOLDER LABELS]

Ten people face a still camera and write each digit three times with a fist, once in a green glove and once in short
sleeves: 600 clips. PATHS holds real writers' strokes, as JSON Lines with `label`, `group` and `points`. Each of the 20
sittings follows one writer, who is its clips' group, and no stroke is used twice.
"""

import argparse
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from handflow.datasets.tables import TABLE_NAME, write_table
from handflow.parallel import in_processes
from handflow.simulate.actor import LEAN, TURN, Actor, hand_pose
from handflow.simulate.camera import Camera, Shot
from handflow.simulate.given_paths import Sketch, read_paths
from handflow.simulate.rigged.photos import Photos, any_colour
from handflow.simulate.rigged.scene import Person, RiggedScene
from handflow.simulate.rigged.skeleton import SIDES, HandShape
from handflow.simulate.rng import Rng
from handflow.simulate.sensor import Sensor
from handflow.simulate.track import Track
from handflow.video.writing import video_writer

PEOPLE, TAKES, ASPECT = 10, 3, 4 / 3
OUTFITS = {"green": {"glove": (0.1, 0.65, 0.25, 1), "sleeve": 1.93}, "easy": {"glove": (0, 0, 0, 0), "sleeve": 0.5}}
USUAL_SECONDS = 2.3  # Of a digit, in Graffiti's own label files.
SMOOTHING_SECONDS = 0.03  # A fist does not follow the tremor of a tracked fingertip.


@dataclass(frozen=True)
class SceneSequence:
    person: int
    outfit: str
    number: int
    sketch: Sketch
    seconds: float

    @property
    def name(self):
        return f"{self.sketch.label}/{self.outfit}_{self.person}_{self.number}.mp4"


def cast(sketches):
    """Writers with enough strokes fill several sittings."""
    strokes = defaultdict(lambda: defaultdict(list))
    for sketch in sketches:
        strokes[sketch.group][sketch.label].append(sketch)
    labels, sittings = sorted({sketch.label for sketch in sketches}), []
    for _, own in sorted(strokes.items()):
        pace = USUAL_SECONDS / np.median([len(sketch.points) for each in own.values() for sketch in each])
        for first in range(0, min(len(own[label]) for label in labels) - TAKES + 1, TAKES):
            sittings.append([(n, own[label][first + n], pace) for label in labels for n in range(TAKES)])
    if len(sittings) < (needed := PEOPLE * len(OUTFITS)):
        raise SystemExit(f"these strokes fill {len(sittings)} sittings of {needed}")
    return [
        SceneSequence(person, outfit, number, sketch, pace * len(sketch.points))
        for (person, outfit), sitting in zip(product(range(PEOPLE), OUTFITS), sittings, strict=False)
        for number, sketch, pace in sitting
    ]


def staged(take, rng):
    """A person keeps their look, room, seat and manner. Each digit differs a little in place and size."""
    own = Rng(take.person)
    actor, shape = replace(Actor.at_rest(own, seated=True), side=1), HandShape.any(own)
    camera = Camera(Shot.MEDIUM, ASPECT, 1.2, own.normal((0.12, -0.02, 1.4), (0.05, 0.03, 0.08)), np.zeros(2))
    middle = own.normal((0.25, -0.05), 0.03) + rng.normal(0, 0.015, 2)
    metres = own.uniform(0.35, 0.5) * rng.uniform(0.92, 1.08)
    points = take.sketch.points
    points = cv2.GaussianBlur(points, (1, 0), 0, sigmaY=SMOOTHING_SECONDS * len(points) / take.seconds)
    points = (points - (points.min(axis=0) + points.max(axis=0)) / 2) * metres / np.ptp(points, axis=0).max()
    fist = hand_pose(1, (*middle, own.uniform(0.33, 0.45)), (0, -own.uniform(0.3, 1), 0), (1, 1), own.normal(0.3, 0.3))
    poses, sway = np.tile(fist, (len(points), 1)), np.tile(actor.pose, (len(points), 1))
    poses[:, :2] += points
    sway[:, [TURN, LEAN]] += points[:, :1] * own.uniform(0, (0.15, 0.03))
    actor.body, actor.hands[1] = Track(sway[0]), Track(poses[0])
    actor.body.follow(sway, take.seconds)
    actor.hands[1].follow(poses, take.seconds)
    actor.finish(take.seconds, rng, steady=True)
    return RiggedScene(camera, [Person(actor, dict.fromkeys(SIDES, shape))], [], take.seconds, take.person)


def film(options, take):
    from handflow.simulate.rigged.renderer import Shots, renderer_of

    rng = Rng(*take.name.encode())
    scene, sensor = staged(take, rng), Sensor(options.fps, options.fps, exposure_seconds=0.01, noise=1.5)
    times, _ = sensor.schedule(take.seconds, rng)
    windows, width = np.tile([0.0, 0, 1, 0], (len(times), 1)), round(options.height * ASPECT)
    shots = Shots(times, sensor.exposure_seconds, windows, width, options.height, supersampling=1)
    renderer = renderer_of(options.rig, Photos(*options.photos) if options.photos else None)
    outfit = OUTFITS[take.outfit] | {"shirt": any_colour(Rng(take.person, *take.outfit.encode()))}
    pictures = (each[:, ::-1, :3].copy() for each in renderer.render(scene, shots, False, outfit))
    with video_writer(options.out / take.name) as write:
        for picture, seconds in zip(sensor.record(pictures, times, 0 * windows[:, :3], rng), times, strict=True):
            write(picture, seconds)
    return take.name, take.sketch.label, take.sketch.group


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("paths", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--height", type=int, default=240)
    parser.add_argument("--fps", type=float, default=30)
    parser.add_argument("--photos", type=Path, nargs=2, help="for faces and rooms, which are otherwise drawn")
    parser.add_argument("--rig", type=Path, help="the rig.npz of `make models`, which is otherwise built")
    options = parser.parse_args()
    takes = cast(read_paths(options.paths))
    with TemporaryDirectory() as folder:
        if not options.rig:
            from handflow.simulate.rigged.rig import build_rig

            options.rig = Path(folder, "rig.npz")
            build_rig().write(options.rig)
        write_table(options.out / TABLE_NAME, list(in_processes(partial(film, options), takes)))


if __name__ == "__main__":
    main()
