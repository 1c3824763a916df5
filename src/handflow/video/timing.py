"""The time of each picture, in seconds from the first."""

import math
import statistics
from collections import deque

from handflow.video.frame import BREAK_SECONDS

USUAL_STEP_SECONDS = 1 / 25
LONGEST_PAUSE_SECONDS = 60  # In a broadcast format, a longer one is a jump of the clock.
AVERAGING_SECONDS, MOST_DELAY_SECONDS, BACKLOG_SECONDS = 3, 1, 0.25


class Timeline:
    """From timestamps, which may be missing here and there, or start again as in joined recordings."""

    def __init__(self, live: bool, may_jump: bool) -> None:
        self.seconds = 0.0
        self._origin: float | None = None
        self._step, self._started = USUAL_STEP_SECONDS, False
        self._seam = BREAK_SECONDS if live else 0
        self._longest_pause = LONGEST_PAUSE_SECONDS if may_jump else math.inf

    def place(self, stamp: float | None) -> float:
        guess, self._started = self.seconds + self._step * self._started, True
        if stamp is None:  # As for the first frame over RTSP.
            self.seconds = guess
            return guess
        if self._origin is None:
            self._origin = stamp - guess
        step = stamp - self._origin - self.seconds
        if not -1 <= step <= self._longest_pause:
            step = self._seam if step < 0 else BREAK_SECONDS
            self._origin = stamp - self.seconds - step
        elif 0 < step < BREAK_SECONDS:
            self._step = step
        self.seconds = max(self.seconds, stamp - self._origin)
        return self.seconds


class ArrivalClock:
    """For a live stream without timestamps. A network delivers frames in bursts, though they were taken evenly, so they
    are spaced by the rate at which they have lately come."""

    def __init__(self, opened: float) -> None:
        self._opened, self._step = opened, USUAL_STEP_SECONDS
        self._arrivals: deque[float] = deque(maxlen=500)
        self._stamp, self._lead = opened, 0.0

    def stamp(self, now: float) -> float:
        if now - self._opened < BACKLOG_SECONDS:  # What FFmpeg read while opening says nothing of the rate.
            self._stamp += self._step
            self._lead = self._stamp - now
            return self._stamp
        self._arrivals.append(now)
        while self._arrivals[0] < now - AVERAGING_SECONDS:
            self._arrivals.popleft()
        if now - self._arrivals[0] > MOST_DELAY_SECONDS:
            self._step = statistics.linear_regression(range(len(self._arrivals)), self._arrivals).slope
        behind = now + self._lead - self._stamp - self._step
        pace = 1 + min(0.5, max(-0.5, behind / AVERAGING_SECONDS))  # So that it keeps to the clock in the long run.
        self._stamp = max(self._stamp + pace * self._step, now + self._lead - MOST_DELAY_SECONDS)
        return self._stamp
