"""A model on rendered video: its recall as one thing at a time gets worse, and its false events over many hours.

    python benchmarks/stress.py [--model M] [--scenes N] [--each N] [--hours H] [--plot OUT.png]

No training uses these seeds, and the levels marked * are beyond what training draws. The gestures are those of
`commands`, each with its raising and lowering of the hand. Every level shows the same performances. A gesture is found
if its event fires between its start and 0.75 s after its end. Rendered video says nothing about real cameras.
"""

import argparse
import math
from collections import Counter
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from figures import OURS, print_header, print_row

import handflow
from handflow.evaluation.events import GRACE_SECONDS
from handflow.motion.pictures import working_size
from handflow.parallel import in_processes
from handflow.simulate.camera import Shot
from handflow.simulate.gestures import vocabulary
from handflow.simulate.render import render
from handflow.simulate.repertoire import EVERYDAY, practice_scene
from handflow.simulate.rng import Rng
from handflow.simulate.scenes import Stage
from handflow.simulate.sensor import Sensor
from handflow.video.frame import Frame

SEED = 2**40
GESTURES = vocabulary("commands")
PLAIN = Sensor(15, 15, exposure_seconds=0.02, noise=2)
CAMERAS = {"A plain camera": False, "Any camera, with bystanders": True}  # Whether the scenes are harsh.
MINUTES_IN_A_STREAM = 10

# What each level changes: the shot, how much smaller everything looks, the pace, or the sensor's own settings.
LEVELS = {
    "Metres in view, top to bottom": {
        "0.4-0.8": {"shot": Shot.CLOSE},
        "0.8-1.6": {"shot": Shot.MEDIUM},
        "1.6-3.6": {"shot": Shot.FAR},
        "2.4-5.4*": {"shot": Shot.FAR, "smaller": 1.5},
    },
    "Speed": {"half*": {"pace": 0.5}, "usual": {}, "1.5 times*": {"pace": 1.5}, "twice*": {"pace": 2}},
    "Light": {
        "full": {},
        "1/3": {"brightness": 1 / 3, "noise": 3},
        "1/6*": {"brightness": 1 / 6, "noise": 4},
        "1/12*": {"brightness": 1 / 12, "noise": 5},
    },
    "Frames a second": {"20": {"rate": 20}, "15": {}, "10": {"rate": 10}, "6": {"rate": 6}, "4*": {"rate": 4}},
    "Exposure, ms": {
        "20": {},
        "60": {"exposure_seconds": 0.06},
        "120": {"exposure_seconds": 0.12, "rate": 8},
        "200*": {"exposure_seconds": 0.2, "rate": 5},
    },
}


def frames_of(scene, start=0.0, pace=1):
    for frame in render(scene, working_size(scene.aspect), in_colour=False):
        yield Frame(start + frame.seconds / pace, frame.image.view)


def attempt(model, gesture, number, harsh, shot=None, smaller=1, pace=1, rate=15, **settings):
    """Whether the gesture was found, and how many other events there were."""
    rng = Rng(SEED, GESTURES.index(gesture), number)
    stage = Stage(shot or gesture.shots[number % len(gesture.shots)], rng)
    stage.pause(0.5)
    stage.gesture(gesture)
    stage.pause(0.5)
    scene = stage.scene(rate, harsh)
    if not harsh:
        sensor = replace(PLAIN, frames_per_second=rate / pace, distinct_per_second=rate / pace, **settings)
        camera = replace(scene.camera, focal=scene.camera.focal / smaller, shift=scene.camera.shift / smaller)
        scene = replace(scene, camera=camera, sensor=replace(sensor, exposure_seconds=sensor.exposure_seconds * pace))
    stream, (span,) = model.stream("mirror"), scene.spans
    events = [event for frame in frames_of(scene, pace=pace) for event in stream.take(frame)] + stream.finish()
    during = [event for event in events if span.start / pace <= event.at <= span.end / pace + GRACE_SECONDS]
    own = sum(event.label == gesture.label for event in during)
    return bool(own), len(events) - (own if gesture.cycles else min(own, 1))


def tried(name, scenes, harsh, changes, index):
    """A gesture's recall, and its wrong events a scene."""
    model = handflow.load(name)
    return np.mean([attempt(model, GESTURES[index], n, harsh, **changes) for n in range(scenes)], axis=0)


def tried_each(name, scenes, harsh, changes):
    """In percent, for each gesture that can be seen at this level."""
    seen = [index for index, each in enumerate(GESTURES) if changes.get("shot", Shot.CLOSE) in each.shots]
    return 100 * np.array(list(in_processes(partial(tried, name, scenes, harsh, changes), seen)))


def false_events(name, number):
    """One stream of everyday scenes, cut from each to the next, in which someone moves nearly all the time."""
    rng, stream, seconds, fired = Rng(SEED, number), handflow.load(name).stream("mirror"), 0.0, Counter()
    while seconds < 60 * MINUTES_IN_A_STREAM:
        for frame in frames_of(practice_scene(EVERYDAY, rng), seconds + 0.07):
            seconds = frame.seconds
            fired.update(event.label for event in stream.take(frame))
    return seconds, fired


def plot(recalls, out):
    figure, panels = plt.subplots(1, len(LEVELS), figsize=(11, 2.7), dpi=90, sharey=True, layout="constrained")
    for axes, factor in zip(panels, LEVELS, strict=True):
        axes.plot(list(LEVELS[factor]), [recalls[factor, level] for level in LEVELS[factor]], "o-", color=OURS)
        axes.set(xlabel=factor, ylim=(0, 104))
        axes.tick_params(axis="x", labelsize=8)
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("Recall on rendered video, %")
    figure.savefig(out)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", default="commands")
    parser.add_argument("--scenes", type=int, default=20, help="of each gesture, at each level")
    parser.add_argument("--each", type=int, default=200, help="scenes of each gesture, for its own recall")
    parser.add_argument("--hours", type=float, default=10, help="without a gesture")
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()
    at_level = cache(lambda **changes: tried_each(options.model, options.scenes, False, changes).mean(axis=0))
    means = {(factor, level): at_level(**changes) for factor in LEVELS for level, changes in LEVELS[factor].items()}
    print_header("", "Level", "Recall", "Wrong events in 100 scenes")
    for (factor, level), (recall, wrong) in means.items():
        print_row(factor, level, f"{recall:.1f}%", f"{wrong:.1f}")
    print()
    print_header("Recall", *(f"`{gesture.label}`" for gesture in GESTURES))
    for camera, harsh in CAMERAS.items():
        print_row(camera, *(f"{recall:.1f}%" for recall, _ in tried_each(options.model, options.each, harsh, {})))
    if options.plot:
        plot({key: recall for key, (recall, _) in means.items()}, options.plot)
    if streams := math.ceil(options.hours * 60 / MINUTES_IN_A_STREAM):
        seconds, fired = zip(*in_processes(partial(false_events, options.model), range(streams)), strict=True)
        total = sum(fired, Counter())
        print(f"\n{total.total()} false events in {sum(seconds) / 3600:.1f} hours:", dict(total.most_common()))


if __name__ == "__main__":
    main()
