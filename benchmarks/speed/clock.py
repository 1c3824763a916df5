"""Timing a piece of work beside its baseline."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

MOST_RUNS, ENOUGH_SECONDS, SLOW_SECONDS = 7, 1.5, 10
_slow_baselines = {}


@dataclass(frozen=True)
class Row:
    """Times are (seconds by the clock, CPU seconds). Either is NaN where it would mean nothing."""

    interface: str
    subject: str
    ours: tuple[float, float]
    baseline: str
    theirs: tuple[float, float]
    target: float | None = None  # For `ratio`.

    @property
    def ratios(self):
        return np.divide(self.ours, self.theirs)

    @property
    def ratio(self):
        """By the clock, or else by CPU time."""
        return self.ratios[np.isfinite(self.ratios)][0]


def once(work):
    """CPU time counts every thread, and every process that has ended."""

    def now():
        return np.array([time.perf_counter(), time.process_time() + sum(os.times()[2:4])])

    started = now()
    work()
    return now() - started


def compared(interface, subject, work, baseline, baseline_work, target=None, cpu=True):
    """The two take turns, so that a busy moment falls on both. Slow work runs once, and rows share a slow baseline."""
    runs, enough = [], ENOUGH_SECONDS * (2 if target else 1)
    while len(runs) < MOST_RUNS and sum(ours[0] + theirs[0] for ours, theirs in runs) < enough:
        runs.append((once(work), _slow_baselines.get(baseline_work) or once(baseline_work)))
    ours, theirs = np.where([True, cpu], np.median(runs, axis=0), np.nan)
    if theirs[0] > SLOW_SECONDS:
        _slow_baselines[baseline_work] = tuple(theirs)
    return Row(interface, subject, tuple(ours), baseline, tuple(theirs), target)


def execute(*command, status=0, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    if done.returncode != status:
        raise RuntimeError(f"{' '.join(map(str, command[:8]))} gave {done.returncode}:\n{done.stderr[-2000:]}")
    return done.stdout


def command(*arguments, status=0):
    """Each run has an empty cache."""

    def run():
        with tempfile.TemporaryDirectory() as folder:
            environment = os.environ | {"HANDFLOW_CACHE": folder}
            return execute(sys.executable, "-m", "handflow", *arguments, status=status, env=environment)

    return run


@cache
def program(text, *arguments):
    return partial(execute, sys.executable, "-c", text, *arguments)
