"""Thresholds, from the false events that a network gives on rendered scenes that it was not trained on."""

from typing import NamedTuple

import numpy as np

from handflow.arrays import Arrays, Floats
from handflow.runtime.graph import Graph
from handflow.runtime.model import Model
from handflow.simulate.rigged.renderer import Renderer
from handflow.simulate.rigged.staging import everyday_scene
from handflow.simulate.rng import Rng
from handflow.terms import NONE, View
from handflow.training.hands.crops import unvaried
from handflow.training.hands.sequences import filmed

NOT_A_POSE = 1


class Calibration(NamedTuple):
    threshold: float
    doubling_logit: float


def false_scores(renderer: Renderer, model: Model, rng: Rng) -> Arrays:
    """The highest that any gesture scores in a scene with none."""
    scene = everyday_scene(rng)
    stream, peak = model.stream(View.FIRST_PERSON if scene.first_person else View.MIRROR), 0.0
    for frame in filmed(renderer, scene, rng)[0]:
        stream.take(frame)
        peak = max(peak, *(score for label, score in stream.scores.items() if label != NONE))
    return {"peaks": np.array([peak]), "seconds": np.array([scene.seconds])}


def of_commands(scenes: Arrays, false_events_an_hour: float) -> Calibration:
    return _allowing(scenes["peaks"], false_events_an_hour * float(scenes["seconds"].sum()) / 3600)


def of_classifier(classifier: Graph, crops: Arrays, false_share: float) -> Calibration:
    others = crops["pictures"][crops["classes"] == NOT_A_POSE]
    peaks = np.array([classifier.run(unvaried(each))[0][NOT_A_POSE + 1 :].max() for each in others])
    return _allowing(peaks, false_share * len(others))


def _allowing(peaks: Floats, count: float) -> Calibration:
    ranked = np.clip(np.sort(np.pad(peaks, (0, 1)))[::-1], 0.02, 0.999)
    strict, usual, loose = np.interp(
        [count / 2, count, 2 * count], np.arange(len(ranked)), np.log(ranked / (1 - ranked))
    )
    return Calibration(round(float(1 / (1 + np.exp(-usual))), 3), round(max(0.1, float(strict - loose) / 2), 2))
