"""Seeded random choices."""

import math
from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from handflow.arrays import Floats


class Rng(np.random.Generator):
    """NumPy's generator, with the draws that the simulator makes all the time."""

    def __init__(self, *seed: int) -> None:
        super().__init__(np.random.PCG64(seed))

    def odds(self, probability: float) -> bool:
        return self.random() < probability

    def sign(self) -> int:
        return 1 if self.odds(0.5) else -1

    def scale(self, low: float, high: float) -> float:
        """Uniform in the logarithm, for sizes and durations."""
        return math.exp(self.uniform(math.log(low), math.log(high)))

    def pick[T](self, options: Sequence[T]) -> T:
        return options[int(self.integers(len(options)))]

    def weighted[T](self, weights: Mapping[T, float]) -> T:
        shares = np.array(list(weights.values()), float)
        return list(weights)[self.choice(len(shares), p=shares / shares.sum())]

    def wander(self, count: int, columns: int, period: float) -> Floats:
        """`count` rows of smooth noise of about unit size, which changes course every `period` rows."""
        knots = self.normal(size=(math.ceil(count / period) + 3, columns))
        smooth = cv2.resize(knots, (columns, math.ceil(len(knots) * period)), interpolation=cv2.INTER_CUBIC)
        return smooth[math.floor(period) :][:count]
