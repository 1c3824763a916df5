"""The examples that a model was taught, and how well a stroke matches each gesture's."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from handflow.arrays import Arrays, Floats, unit
from handflow.motion.paths import evenly_spaced, outlines, warping_distances
from handflow.runtime.taught.strokes import Stroke

EMBEDDING_WEIGHT = 0.3  # Beside the distance between paths.
USUAL_DISTANCE = 0.3  # Between two tries at one gesture.
CHOICE_SHARPNESS, APPEARANCE_SHARPNESS = 30.0, 14.0  # Logits for a unit of distance, and of the probe's score.
SURE_HEAD = 0.8  # The confidence of a stroke that the pretrained head is certain of.
RIDGE = 0.2
PATHLESS_WEIGHT = 0.15  # Of the path, for a gesture that has none to speak of.
# A sign must have this score from the probe, which gives 1 to an example. The probe cannot tell what is unlike every
# example, so the sign must have this cosine with one of them too.
FAMILIAR_SCORE, FAMILIAR_COSINE = 0.12, 0.57
FURTHEST = 0.72  # However deliberate a stroke is, beyond this it is another figure.
LEAST_MERIT = 0.0  # At which a gesture may fire.
# A stroke may take in some of the raising or lowering of the hand, so it is also tried without these fortieths of it.
CUTS, CUT_COST = ((0, 0), (8, 0), (0, 10)), 0.01
PREFIX_SHARES = (0.3, 0.45, 0.65, 0.85, 1)


@dataclass(frozen=True)
class Templates:
    """A row for each example, and for each variation of one."""

    classes: Floats  # Indices of labels, where 0 is `none`.
    paths: Floats
    embeddings: Floats  # Zeros for a sketch.
    descriptions: Floats  # Of appearance. Zeros where it does not count.
    pathless: Floats  # Whether the gesture is known by its appearance alone.

    @classmethod
    def joined(cls, parts: Sequence[Templates]) -> Templates:
        width = max(part.descriptions.shape[1] for part in parts)
        arrays = [
            part.arrays | {"descriptions": np.pad(part.descriptions, ((0, 0), (0, width - part.descriptions.shape[1])))}
            for part in parts
        ]
        return cls(**{name: np.concatenate([each[name] for each in arrays]) for name in arrays[0]})

    @property
    def arrays(self) -> Arrays:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def distances(self, paths: Sequence[Floats] | Floats, embeddings: Floats) -> tuple[Floats, Floats]:
        """Strokes x labels, to the nearest template of each: mostly by path, and by embedding alone."""
        points = [evenly_spaced(path, 41) for path in paths]
        cuts = outlines(path[first : len(path) - last] for first, last in CUTS for path in points)
        each = warping_distances(cuts, self._outlines).reshape(len(CUTS), len(paths), -1)
        apart = (each + CUT_COST * np.sum(CUTS, axis=1)[:, None, None]).min(axis=0)
        # Where there is no embedding to compare, the paths' distance is the best guess at theirs.
        unlike = np.where(self._is_sketch, np.minimum(apart, 1), 1 - embeddings @ self._embeddings.T)
        by_embedding = USUAL_DISTANCE + (1 - USUAL_DISTANCE) * unlike
        return self._by_class(apart + EMBEDDING_WEIGHT * unlike), self._by_class(by_embedding)

    def match(self, stroke: Stroke, description: Floats | None) -> tuple[Floats, Floats]:
        """For each label, its merit as a gesture, and the probability that it is the one, if any is."""
        (by_path,), (by_embedding,) = self.distances([stroke.path], stroke.embedding[None])
        # A path may be cut badly, with the lowering of the hand in it, while the pretrained head is sure and right.
        merits = np.maximum(stroke.confidence - by_path, SURE_HEAD * stroke.ended - by_embedding)
        nearest = np.minimum(by_path, by_embedding + 1 - stroke.ended)
        pathless = np.bincount(self.classes, self.pathless) > 0
        logits = CHOICE_SHARPNESS * np.where(pathless, PATHLESS_WEIGHT, 1) * (USUAL_DISTANCE - nearest)
        merits = np.minimum(merits, LEAST_MERIT + 2 * (FURTHEST - nearest))
        merits[pathless] = -1
        if description is not None and description.any():
            centre, weights, seen = self._probe
            scores = unit(description - centre) @ weights
            logits += APPEARANCE_SHARPNESS * (scores - scores[seen].max()) * seen
            familiarity = np.minimum(
                scores - FAMILIAR_SCORE, (self._descriptions @ description).max() - FAMILIAR_COSINE
            )
            merits = np.where(pathless, LEAST_MERIT + 4 * familiarity, merits)
        odds = np.exp(logits - logits.max())
        return merits, odds / odds.sum()

    def _by_class(self, distances: Floats) -> Floats:
        own = (distances[:, self.classes == each] for each in range(self.classes.max() + 1))
        return np.stack([each.min(axis=1, initial=9) for each in own], axis=1)

    def prefix_distance(self, path: Floats) -> float:
        """To the nearest beginning of a template."""
        return float(warping_distances(outlines([path]), self._prefixes).min())

    @cached_property
    def _outlines(self) -> Floats:
        return outlines(self.paths.astype(float))

    @cached_property
    def _prefixes(self) -> Floats:
        paths = self.paths.astype(float)
        return outlines([path[: round(share * len(path))] for path in paths for share in PREFIX_SHARES])

    @cached_property
    def _embeddings(self) -> Floats:
        return self.embeddings.astype(np.float32)

    @cached_property
    def _descriptions(self) -> Floats:
        return self.descriptions.astype(np.float32)

    @cached_property
    def _is_sketch(self) -> Floats:
        return ~self.embeddings.any(axis=1)

    @cached_property
    def _probe(self) -> tuple[Floats, Floats, Floats]:
        """A ridge regression from descriptions to labels, and the labels that it knows.

        It is solved in its dual form, as there are fewer rows than columns. That is quick enough to do on loading.
        """
        used = self.descriptions.any(axis=1)
        rows, wanted = self._descriptions[used], np.eye(self.classes.max() + 1)[self.classes[used]]
        centre = rows.mean(axis=0)
        rows = unit(rows - centre)
        return centre, rows.T @ np.linalg.solve(rows @ rows.T + RIDGE * np.eye(len(rows)), wanted), wanted.any(axis=0)
