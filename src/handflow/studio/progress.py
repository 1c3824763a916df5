"""One bar for the whole of teaching, whose stages are not known beforehand."""

from handflow.workflows.holding_out import CHECKING

LONG_STAGE = "Training"
LONG_SHARE, SHORT_SHARE = 0.9, 0.1  # Of what is left of its phase when a stage starts.


class OverallProgress:
    def __init__(self) -> None:
        self._share = 0.0
        self._stage, self._done = ("", ""), 0
        self._start = self._width = 0.0

    def advance(self, phase: str, stage: str, done: int, total: int) -> float:
        """From 0 to 1, and never less than before."""
        if (phase, stage) != self._stage or done < self._done:
            left = (0.5 if phase == CHECKING else 1) - self._share
            self._start, self._width = self._share, left * (LONG_SHARE if stage == LONG_STAGE else SHORT_SHARE)
        self._stage, self._done = (phase, stage), done
        self._share = max(self._share, self._start + self._width * done / max(1, total))
        return self._share
