"""Work spread over the machine's cores."""

import os
import signal
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import cv2
import joblib

Job = TypeVar("Job")
Result = TypeVar("Result")


def cores() -> int:
    """This process's share, where torchrun has started several on the machine."""
    return max(1, int(joblib.cpu_count()) // int(os.environ.get("LOCAL_WORLD_SIZE", "1")))


def in_processes(work: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
    """Results in the order of `jobs`. The work starts at once, and the processes stay for the next call."""
    warnings.filterwarnings("ignore", ".*adjusting the input task iterator")  # joblib's remark on stopping early.
    with joblib.parallel_config("loky", inner_max_num_threads=1, initializer=_become_worker):
        pool = joblib.Parallel(cores(), return_as="generator", max_nbytes=None)
    results: Iterator[Result] = pool(joblib.delayed(work)(job) for job in jobs)
    return results


def _become_worker() -> None:
    cv2.setNumThreads(1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent answers Ctrl-C, and stops its workers.
