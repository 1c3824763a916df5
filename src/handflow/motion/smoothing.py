"""The One Euro filter (Casiez, Roussel and Vogel, 2012): steady at rest, and quick in motion."""

import math

RESTING_CUTOFF_HZ, SPEED_CUTOFF_HZ = 0.4, 1.0
CUTOFF_HZ_PER_SPEED = 0.8


class OneEuroFilter:
    """For a place x + iy. Speed is counted in `unit`s a second, so that it need not depend on distance."""

    def __init__(self, place: complex, seconds: float) -> None:
        self.place, self.seconds, self._velocity = place, seconds, 0j

    def update(self, place: complex, seconds: float, unit: float) -> complex:
        """Gives how far the filtered place has moved."""
        elapsed, self.seconds = seconds - self.seconds, seconds
        if elapsed <= 0:
            return 0j
        self._velocity += ((place - self.place) / elapsed - self._velocity) * _weight(SPEED_CUTOFF_HZ, elapsed)
        cutoff_hz = RESTING_CUTOFF_HZ + CUTOFF_HZ_PER_SPEED * abs(self._velocity) / unit
        moved = (place - self.place) * _weight(cutoff_hz, elapsed)
        self.place += moved
        return moved


def _weight(cutoff_hz: float, elapsed: float) -> float:
    return 1 / (1 + 1 / (math.tau * cutoff_hz * elapsed))
