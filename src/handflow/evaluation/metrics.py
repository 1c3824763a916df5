"""How well a model labels clips."""

from collections import Counter
from dataclasses import dataclass, field


@dataclass
class Confusion:
    counts: Counter[tuple[str, str]] = field(default_factory=Counter)  # By true label and predicted label.

    @property
    def clips(self) -> int:
        return self.counts.total()

    @property
    def accuracy(self) -> float:
        return sum(count for (truth, guess), count in self.counts.items() if truth == guess) / self.clips

    @property
    def table(self) -> dict[str, dict[str, int]]:
        """For each true label, how often each label was predicted."""
        labels = sorted({label for pair in self.counts for label in pair})
        truths = sorted({truth for truth, _ in self.counts})
        return {truth: {guess: self.counts[truth, guess] for guess in labels} for truth in truths}
