"""One bar for the whole of teaching, whose stages are not known beforehand."""

from handflow.workflows.holding_out import LEARNING

STAGE_SHARE = 0.6  # Of what is left of its phase when a stage starts.


class OverallProgress:
    def __init__(self) -> None:
        self._share = 0.0
        self._stage, self._done = ("", ""), 0
        self._start = self._width = 0.0

    def advance(self, phase: str, stage: str, done: int, total: int) -> float:
        """From 0 to 1, and never less than before."""
        if (phase, stage) != self._stage or done < self._done:
            left = (0.7 if phase == LEARNING else 1) - self._share
            self._start, self._width = self._share, left * STAGE_SHARE
        self._stage, self._done = (phase, stage), done
        self._share = max(self._share, self._start + self._width * done / max(1, total))
        return self._share
