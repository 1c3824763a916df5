"""One model's gestures, as the rows of the graph's `events`."""

from collections.abc import Collection, Sequence

import numpy as np

from handflow.pipeline.tracing.control import Variable
from handflow.pipeline.tracing.tensors import FAR, Tensor, Value, cast, concat, exp, joined, where
from handflow.runtime.model_file import Manifest
from handflow.terms import SENSITIVITY

EVENT_COLUMNS = ("label", "score", "start", "end", "hand", "x", "y")
LABEL, SCORE, START, END, HAND, X, Y = range(len(EVENT_COLUMNS))
NO_HAND, NOWHERE = 0, (-1, -1)


def no_events() -> Variable:
    return Variable(np.zeros((0, len(EVENT_COLUMNS))))


class Gestures:
    """Its vectors go by the model's own labels, and its events by `labels`, which are those of the whole file."""

    def __init__(self, manifest: Manifest, labels: Sequence[str], taken: Collection[str], sensitivity: Tensor) -> None:
        self.manifest, self.labels, self.events = manifest, labels, no_events()
        usual = cast([manifest.thresholds.get(label, 1) for label in manifest.labels])
        odds = exp((sensitivity - SENSITIVITY) * 4 * manifest.doubling_logit)
        may_fire = [label in manifest.thresholds and label not in taken for label in manifest.labels]
        self.thresholds = where(cast(may_fire) > 0, usual / (usual + (1 - usual) * odds), FAR)

    def lull_of(self, label: Tensor, usual: float) -> Tensor:
        return cast([self.manifest.lulls.get(each, usual) for each in self.manifest.labels])[label]

    def repeats(self, label: Tensor) -> Tensor:
        return cast([each in self.manifest.repeating for each in self.manifest.labels])[label] > 0

    def fire(self, label: Tensor, score: Tensor, span: Tensor, hand: Value = NO_HAND, place: Value = NOWHERE) -> None:
        index = cast(list(map(self.labels.index, self.manifest.labels)))[label]
        self.events.set(concat(self.events, joined(index, score, span, hand, place)[None]))
