"""Values that change over time, built from movements that may overlap, as a limb's do."""

import numpy as np

from handflow.arrays import Floats
from handflow.simulate.rng import Rng

RATE = 100


class Track:
    def __init__(self, start: Floats) -> None:
        self.now = 0.0
        self.last = start
        self._start = start
        self._movements: list[tuple[int, Floats]] = []
        self._samples = start[None]

    def wait(self, seconds: float) -> None:
        """A negative wait makes the next movement begin before the last one ends."""
        self.now = max(0.0, self.now + seconds)

    def move(self, target: Floats, seconds: float, bow: Floats | None = None) -> None:
        """With the least jerk; `bow` is how far from straight the middle of the way is."""
        share = least_jerk(round(seconds * RATE) + 2)
        detour = 0 if bow is None else 4 * share * (1 - share) * bow
        self.follow(self.last + (target - self.last) * share + detour, seconds)

    def follow(self, values: Floats, seconds: float) -> None:
        """Go through `values`, which are evenly spaced in time and start where the track is."""
        rows = np.linspace(0, len(values) - 1, round(seconds * RATE) + 2)
        self._movements.append((round(self.now * RATE), _rows(values, rows) - self.last))
        self.last = values[-1]
        self.now += seconds

    def finish(self, seconds: float, rng: Rng, unsteadiness: Floats) -> None:
        """Add the movements up, with some drift, since nobody holds quite still."""
        count = round(seconds * RATE) + 2
        drift = rng.wander(count, len(self._start), 90) + 0.2 * rng.wander(count, len(self._start), 20)
        self._samples = self._start + drift * unsteadiness
        for first, change in self._movements:
            self._samples[first : first + len(change)] += change[: max(0, count - first)]
            self._samples[first + len(change) :] += change[-1]

    def at(self, times: Floats) -> Floats:
        return _rows(self._samples, times * RATE)


def least_jerk(count: int) -> Floats:
    """A column of the shares of the way that a limb has come, at even times."""
    time = np.linspace(0, 1, count)[:, None]
    return time**3 * (10 - 15 * time + 6 * time**2)


def _rows(values: Floats, rows: Floats) -> Floats:
    rows = np.clip(rows, 0, len(values) - 1)
    below = np.minimum(rows.astype(int), len(values) - 2)
    between: Floats = values[below] + (values[below + 1] - values[below]) * (rows - below)[:, None]
    return between
