"""The trained networks become the model files `commands` and `poses`."""

from pathlib import Path

import numpy as np

from handflow.files import replacing
from handflow.runtime.graph import Graph
from handflow.runtime.hands.session import HandModel
from handflow.runtime.model_file import FORMAT, MOTION, SUFFIX, Manifest, read_model_file, write_model_file
from handflow.simulate.gestures import CIRCLES, WAVE
from handflow.teaching.poses import OTHER_SHAPES
from handflow.terms import NONE, POSES
from handflow.training.hands import calibration
from handflow.training.hands.crops import unvaried
from handflow.training.hands.sequences import LABELS
from handflow.training.hands.shards import joined, read_shard
from handflow.training.hands.stages import Stages

# A wave may falter, and a pose may be missed in a look or two, without having ended.
WAVE_LULL_SECONDS, CIRCLE_LULL_SECONDS, POSE_LULL_SECONDS = 0.9, 0.5, 1.0
SHIPPED_SHAPES = 1500  # Hands of every shape, which teaching tells a user's poses from.


def write_commands(stages: Stages, out: Path) -> None:
    motion, circles = read_model_file(MOTION), [gesture.label for gesture in CIRCLES]
    graphs = {"detector": stages.detector(), "head": stages.head(), **motion.graphs}
    manifest = Manifest(
        format=FORMAT,
        architecture="hands",
        inputs=HandModel.INPUTS,
        labels=LABELS,
        thresholds=dict.fromkeys(LABELS[1:], 0.5),
        repeating=circles,
        lulls={WAVE.label: WAVE_LULL_SECONDS} | dict.fromkeys(circles, CIRCLE_LULL_SECONDS),
        paths=motion.manifest.paths,
    )
    scenes = joined([read_shard(path) for path in stages.false_scores(manifest, graphs)])
    threshold, doubling_logit = calibration.of_commands(scenes, stages.recipe.false_events_an_hour)
    calibrated = {"thresholds": dict.fromkeys(LABELS[1:], threshold), "doubling_logit": doubling_logit}
    write_model_file(out / f"commands{SUFFIX}", manifest.model_copy(update=calibrated), graphs)


def write_poses(stages: Stages, out: Path) -> None:
    classifier, crops = stages.classifier(), joined([read_shard(path) for path in stages.held_out_crops()])
    threshold, doubling_logit = calibration.of_classifier(Graph(classifier), crops, stages.recipe.false_pose_share)
    manifest = Manifest(
        format=FORMAT,
        architecture="hands",
        inputs=HandModel.INPUTS,
        labels=(NONE, *POSES),
        thresholds=dict.fromkeys(POSES, threshold),
        lulls=dict.fromkeys(POSES, POSE_LULL_SECONDS),
        doubling_logit=doubling_logit,
    )
    write_model_file(out / f"poses{SUFFIX}", manifest, {"detector": stages.detector(), "classifier": classifier})
    hands, graph = crops["pictures"][:SHIPPED_SHAPES], Graph(classifier)
    with replacing(out / OTHER_SHAPES) as draft, draft.open("wb") as file:
        np.save(file, np.array([graph.run(unvaried(each))[2] for each in hands], np.float16))
