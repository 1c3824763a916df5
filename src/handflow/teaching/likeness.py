"""Whether the paths of some gestures' examples are enough to tell them apart."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from handflow.arrays import Arrays, Floats, unit
from handflow.datasets.survey import Checked
from handflow.motion.paths import distances
from handflow.terms import NONE

SAME_PATH, OTHER_PATH = 0.27, 0.5  # Distances between paths.
SMALLEST_PATH = 0.05  # In mean sides of the picture. Anything less is the fingers moving, or noise.
SMALL_PATH, UNSURE = 0.15, 0.62  # A small path is a sign, unless the segmenter takes it for a far stroke.
SHARE = 1 / 3  # Of a gesture's clips, or of the gestures. Fewer are more often a tracking error than a pattern.
SAME_SHAPE = 0.85  # The cosine between two descriptions of a hand.


@dataclass(frozen=True)
class Likeness:
    alike: set[str]  # Gestures whose clips have much the same path as another's.
    pathless: set[str]  # Gestures made with the fingers or the wrist.
    is_certain: bool  # Whether several clips of a gesture, and most of them, say that it is alike.

    @classmethod
    def of(cls, rows: Mapping[Checked, Arrays]) -> Likeness:
        """`none` clips are not examples of a gesture, so they take no part."""
        paths = {
            each: found["paths"][0] for each, found in rows.items() if each.clip.label != NONE and len(found["paths"])
        }
        if not paths:
            return cls(set(), set(), False)
        labels = np.array([each.clip.label for each in paths])
        apart = distances(list(paths.values()), list(paths.values())) + np.diag(np.full(len(paths), np.inf))
        own, other = (np.where((labels[:, None] == labels) == same, apart, np.inf).min(axis=1) for same in (1, 0))
        sizes = np.array([np.ptp(path, axis=0).max() for path in paths.values()])
        is_unsure = np.array([rows[each]["confidences"].mean() < UNSURE for each in paths])
        is_tiny, is_vague = sizes < SMALLEST_PATH, (sizes < SMALL_PATH) & is_unsure
        is_mistaken = other < np.where(np.isfinite(own), own.clip(SAME_PATH / 2, OTHER_PATH), SAME_PATH)

        def gestures(flags: Floats, share: float) -> set[str]:
            return {label for label in labels.tolist() if flags[labels == label].mean() > share}

        names, unclear = set(labels.tolist()), gestures(is_tiny | is_vague, SHARE)
        pathless = names if len(unclear) >= SHARE * len(names) else gestures(is_tiny, 1 - SHARE)
        contrasts = len({each.clip.label for each in rows}) > 1
        certain = gestures(is_mistaken & np.isfinite(own), 1 - SHARE)
        return cls(gestures(is_mistaken, SHARE), pathless if contrasts else set(), bool(certain))

    @staticmethod
    def told_apart(rows: Mapping[Checked, Arrays], labels: set[str]) -> bool:
        """Whether a hand was seen in most clips of these gestures, and held in more than one shape."""
        means = []
        for label in labels:
            found = [each["descriptions"] for clip, each in rows.items() if clip.clip.label == label]
            descriptions = np.concatenate([each for each in found if len(each)] or [np.zeros((1, 1))], dtype=np.float32)
            if descriptions.any(axis=1).mean() < 1 - SHARE:
                return False
            means.append(unit(descriptions.mean(axis=0)))
        return bool((np.array(means) @ np.array(means).T).min() < SAME_SHAPE)
