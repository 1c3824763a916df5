"""Whether appearance helps, and the linear readout of it. Ridge regression needs no epochs, and few clips suit it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from handflow.arrays import Floats
from handflow.motion.paths import distances
from handflow.networks.appearance import Readout
from handflow.training.teaching.syllabus import OTHER_FIGURE, SAME_FIGURE, SMALLEST_PATH
from handflow.training.team import Team

RIDGE = 0.1  # For each row that a clip gives.
MOST_DOUBT = 0.5
TROUBLED = 0.35  # The share of a class's clips whose paths are mistaken, above which appearance is tried.
FAMILIAR_SHARE, MOST_FAMILIAR = 0.4, 0.12


def path_doubts(paths: Sequence[Floats], labels: Floats, gestures: int) -> Floats:
    """For each gesture, how often its path is not enough. Labels count from 0 and leave `none` out.

    Each path is matched to the nearest other. It is also in doubt if another class has much the same path.
    """
    apart = distances(list(paths), list(paths)) + np.diag(np.full(len(paths), np.inf))
    alone = np.bincount(labels)[labels] == 1
    other = np.where(labels[:, None] != labels, apart, np.inf).min(axis=1)
    # A path that is unlike all others was cut badly, and a hair's difference from another class's is no difference.
    nearer = np.clip(np.where(labels[:, None] == labels, apart, np.inf).min(axis=1), SAME_FIGURE / 2, OTHER_FIGURE)
    mistaken = other < np.where(alone, 0.75 * SAME_FIGURE, nearer)
    # One stray path is more often a tracking error than a likeness.
    mistaken &= alone | (np.bincount(labels, mistaken)[labels] > 1)
    mistaken |= np.array([np.ptp(path, axis=0).max() < SMALLEST_PATH for path in paths])
    doubts: Floats = np.bincount(labels, mistaken, gestures) / np.bincount(labels, minlength=gestures).clip(1)
    return doubts


@dataclass(frozen=True)
class Trial:
    """Each clip scored by a readout that never saw it, nor its group."""

    labels: Floats
    scores: Floats

    @classmethod
    def run(cls, descriptions: Floats, labels: Floats, groups: Floats, gestures: int) -> Trial:
        """`descriptions` has a row for each clip. Clips that leave their class without an example are not scored."""
        rows = _unit(descriptions - descriptions.mean(axis=0))
        kernel, wanted = rows @ rows.T, np.eye(gestures)[labels]
        scores, scored = np.zeros_like(wanted), np.zeros(len(labels), bool)
        for held in (groups % 12 == fold for fold in np.unique(groups % 12)):
            if not held.all():
                # Centring on clips that are then held out would tell against their own class.
                mean = kernel[:, ~held].mean(axis=1)
                centred = kernel - mean - mean[:, None] + mean[~held].mean()
                lengths = np.sqrt(np.diag(centred).clip(1e-9))
                centred = centred / lengths / lengths[:, None]
                inner = centred[~held][:, ~held] + RIDGE * np.eye((~held).sum())
                scores[held] = centred[held][:, ~held] @ np.linalg.solve(inner, wanted[~held])
                scored |= held & np.isin(labels, labels[~held])
        return cls(labels[scored], scores[scored])

    def beats(self, doubts: Floats) -> bool:
        """Whether appearance does better than paths on the gestures that paths get wrong. Untried, it is trusted."""
        troubled = doubts[self.labels] > TROUBLED
        mistakes = (self.scores.argmax(axis=1) != self.labels)[troubled].sum()
        return not troubled.any() or bool(mistakes < 0.8 * doubts[self.labels[troubled]].sum())

    @property
    def familiar(self) -> float:
        """Clips from one sitting are more alike than tomorrow's will be, hence the cap."""
        best = self.scores.max(axis=1, initial=0)
        return min(MOST_FAMILIAR, FAMILIAR_SHARE * float(np.median(best))) if len(best) else MOST_FAMILIAR / 2


def fit_readout(
    readout: Readout, centre: Floats, clips: Iterable[tuple[Floats, int]], counts: Floats, team: Team
) -> None:
    """`clips` gives this process's descriptions, with labels that have `none` as 0, and `counts` the clips of each.

    Only sums are kept, so memory does not grow with the number of clips.
    """
    size, gestures = readout.weights.shape
    products, sums, waiting = torch.zeros(size, size), torch.zeros(size, 1 + gestures), []
    for descriptions, label in clips:
        rows = torch.from_numpy(_unit(descriptions.reshape(-1, size) - centre))
        share = float(np.median(counts[1:]) / counts[label] / len(rows))  # Every class counts alike.
        sums[:, label] += share * rows.sum(dim=0)
        waiting.append(rows * share**0.5)
        if sum(map(len, waiting)) > 500:
            _add_products(products, waiting)
    _add_products(products, waiting)
    products, sums = team.total(products), team.total(sums)
    products.diagonal().add_(RIDGE)
    readout.centre.copy_(torch.from_numpy(centre))
    readout.weights.copy_(torch.cholesky_solve(sums[:, 1:], torch.linalg.cholesky(products)))


def _add_products(products: torch.Tensor, waiting: list[torch.Tensor]) -> None:
    if waiting:
        rows = torch.cat(waiting)
        products.addmm_(rows.T, rows)
        waiting.clear()


def _unit(rows: Floats) -> Floats:
    unit: Floats = rows / (np.linalg.norm(rows, axis=-1, keepdims=True) + 1e-9)
    return unit
