"""How far a hand has gone round, from how its heading turns. No centre is needed, so the circles may wander."""

import cmath
import math

STRIDE_PALMS = 0.3  # A heading is taken over this far, which a trembling hand does not go.
SHARPEST_TURN = math.tau / 4  # Within a stride. The ends of a wave are sharper.
PATIENCE_SECONDS = 1.0  # For each quarter of a turn.


class Circling:
    def __init__(self, wind_up_turns: float) -> None:
        """The first `wind_up_turns` only show that the hand means it."""
        self._wind_up = wind_up_turns * math.tau
        self._restart(-math.inf)

    def _restart(self, seconds: float) -> None:
        self.is_turning, self._quarter_began = False, seconds
        self._heading = self._stride = 0j
        self._wound = self._quarter = 0.0

    def step(self, moved_palms: complex, seconds: float) -> float:
        """Gives the turns that count, which are clockwise if y is down."""
        if seconds - self._quarter_began > PATIENCE_SECONDS:
            self._restart(seconds)
        self._stride += moved_palms
        if abs(self._stride) < STRIDE_PALMS:
            return 0
        turn = cmath.phase(self._stride / self._heading) if self._heading else 0
        self._heading, self._stride = self._stride, 0j
        if abs(turn) > SHARPEST_TURN:
            self._wound = 0.0  # A dial that is turning goes on, so that it can be turned back.
            return 0
        self._quarter += turn
        if abs(self._quarter) >= math.tau / 4:
            self._quarter, self._quarter_began = 0.0, seconds
        if not self.is_turning:
            self._wound += turn
            self.is_turning = abs(self._wound) >= self._wind_up
            turn = self._wound - math.copysign(self._wind_up, self._wound) if self.is_turning else 0
        return turn / math.tau
