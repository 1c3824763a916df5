"""Thresholds, from the false events that a network gives on rendered scenes that it was not trained on."""

from typing import NamedTuple

import numpy as np

from handflow.arrays import Arrays, Floats
from handflow.runtime.graph import Graph
from handflow.runtime.hands.decoding import LASTING_SCORE
from handflow.runtime.hands.detections import MOST_HANDS
from handflow.runtime.hands.tracks import AGE
from handflow.training.hands.crops import unvaried

NOT_A_POSE = 1


class Calibration(NamedTuple):
    threshold: float
    doubling_logit: float


def of_head(head: Graph, sequences: Arrays, false_events_an_hour: float) -> Calibration:
    scores, allowed = head_scores(head, sequences["observations"]), sequences["targets"][:, 0].astype(int)
    scores[np.arange(len(scores)), allowed] = scores[:, 0] = 0
    wrong = scores.max(axis=1)
    rises = np.flatnonzero(np.diff(wrong > LASTING_SCORE / 2, prepend=False) & (wrong > LASTING_SCORE / 2))
    peaks = np.maximum.reduceat(wrong, rises) if len(rises) else wrong[:0]
    return _allowing(peaks, false_events_an_hour * float(sequences["seconds"].sum()) / 3600)


def of_classifier(classifier: Graph, crops: Arrays, false_share: float) -> Calibration:
    others = crops["pictures"][crops["classes"] == NOT_A_POSE]
    peaks = np.array([classifier.run(unvaried(each))[0][NOT_A_POSE + 1 :].max() for each in others])
    return _allowing(peaks, false_share * len(others))


def head_scores(head: Graph, observations: Floats) -> Floats:
    """The tracks lie end to end, and are shared out between the head's slots."""
    starts = np.flatnonzero(observations[:, AGE] == 0)
    lanes = np.split(observations, [each[0] for each in np.array_split(starts, MOST_HANDS)[1:] if len(each)])
    padded = np.zeros((max(map(len, lanes)), MOST_HANDS, observations.shape[1]), np.float32)
    for slot, lane in enumerate(lanes):
        padded[: len(lane), slot] = lane
    state, steps = head.zeros("state"), []
    for step in padded:
        state[:, step[:, AGE] == 0] = 0
        scores, _, state = head.run(step, state)
        steps.append(scores)
    return np.concatenate([np.array(steps)[: len(lane), slot] for slot, lane in enumerate(lanes)])


def _allowing(peaks: Floats, count: float) -> Calibration:
    ranked = np.clip(np.sort(np.append(peaks, 0))[::-1], 0.02, 0.999)
    strict, usual, loose = np.interp(
        [count / 2, count, 2 * count], np.arange(len(ranked)), np.log(ranked / (1 - ranked))
    )
    return Calibration(round(float(1 / (1 + np.exp(-usual))), 3), round(max(0.1, float(strict - loose) / 2), 2))
