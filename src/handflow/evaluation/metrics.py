"""How well a model labels clips. `eval` runs in the base install, which has neither SciPy nor scikit-learn."""

import math
from collections import Counter
from dataclasses import dataclass, field
from statistics import NormalDist

from handflow.datasets.clips import Clip

_Z = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True, slots=True)
class Answer:
    clip: Clip
    scores: dict[str, float]

    @property
    def label(self) -> str:
        return max(self.scores, key=self.scores.__getitem__)

    @property
    def right(self) -> bool:
        return self.label == self.clip.label


@dataclass(frozen=True)
class ClassFigures:
    clips: int
    precision: float | None  # None if the label was never given.
    recall: float | None  # None if no clip has it.


@dataclass
class Scorecard:
    answers: list[Answer] = field(default_factory=list)

    @property
    def accuracy(self) -> float:
        return sum(answer.right for answer in self.answers) / len(self.answers)

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval, which stays honest near 100% and on few clips."""
        count, share = len(self.answers), self.accuracy
        middle = share + _Z**2 / (2 * count)
        reach = _Z * math.sqrt(share * (1 - share) / count + _Z**2 / (4 * count**2))
        low, high = ((middle + sign * reach) / (1 + _Z**2 / count) for sign in (-1, 1))
        return max(0.0, low), min(1.0, high)

    @property
    def summary(self) -> str:
        return f"{percent(self.accuracy)} ({' to '.join(map(percent, self.interval))})"

    @property
    def confusion(self) -> dict[str, dict[str, int]]:
        """For each true label, how often each label was given."""
        counts = Counter((answer.clip.label, answer.label) for answer in self.answers)
        labels = sorted({label for pair in counts for label in pair})
        truths = sorted({truth for truth, _ in counts})
        return {truth: {guess: counts[truth, guess] for guess in labels} for truth in truths}

    @property
    def mistakes(self) -> dict[str, Counter[str]]:
        """`confusion` without its diagonal and its zeros, so it grows no faster than the clips."""
        mistakes: dict[str, Counter[str]] = {}
        for answer in self.answers:
            if not answer.right:
                mistakes.setdefault(answer.clip.label, Counter())[answer.label] += 1
        return mistakes

    @property
    def classes(self) -> dict[str, ClassFigures]:
        truths = Counter(answer.clip.label for answer in self.answers)
        guesses = Counter(answer.label for answer in self.answers)
        hits = Counter(answer.label for answer in self.answers if answer.right)
        return {
            label: ClassFigures(truths[label], ratio(hits[label], guesses[label]), ratio(hits[label], truths[label]))
            for label in sorted(truths | guesses)
        }

    def worst(self, count: int) -> list[Answer]:
        """Mistakes first, and then by how little the true label scored."""
        return sorted(self.answers, key=lambda each: (each.right, each.scores.get(each.clip.label, 0)))[:count]


def ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"
