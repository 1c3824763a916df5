"""Work spread over the machine's cores. joblib is imported on use, since one clip should not wait for it."""

import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import cv2

from handflow.terms import Progress

WAKE_SECONDS = 0.2  # On Windows, Ctrl-C does not interrupt a wait for another thread, so each wait is this short.
STOPPING_SECONDS = 2
SAMPLE_SECONDS, WORTH_SHARING_SECONDS = 0.5, 3
_is_worker = False


def cores() -> int:
    """This process's share, where torchrun has started several on the machine."""
    import joblib

    return max(1, int(joblib.cpu_count()) // int(os.environ.get("LOCAL_WORLD_SIZE", "1")))


def threads() -> int:
    """How many a library may use for one piece of work. Workers have a core each."""
    return 1 if _is_worker else cv2.getNumberOfCPUs()


def join_all(stopped: Iterable[threading.Thread]) -> None:
    """Python aborts if it exits while a thread is inside OpenCV or ONNX Runtime. One that has stalled is in neither."""
    deadline = time.monotonic() + STOPPING_SECONDS
    for thread in stopped:
        thread.join(max(0, deadline - time.monotonic()))


def in_processes[Job, Result](
    work: Callable[[Job], Result], jobs: Iterable[Job], most: int | None = None
) -> Iterator[Result]:
    """Results in the order of `jobs`. The work starts at once, and the processes stay for the next call."""
    import joblib

    warnings.filterwarnings("ignore", ".*adjusting the input task iterator")  # joblib's remark on stopping early.
    with joblib.parallel_config("loky", inner_max_num_threads=1, initializer=_become_worker):
        pool = joblib.Parallel(min(cores(), most or cores()), return_as="generator", max_nbytes=None)
    folder = Path.cwd()
    with _starting_workers():
        results: Iterator[Result] = pool(joblib.delayed(_done_in)(folder, work, job) for job in jobs)
    return results


def each_in_turn[Job, Result](
    stage: str, work: Callable[[Job], Result], jobs: Sequence[Job], progress: Progress
) -> Iterator[Result]:
    """Starting workers takes about a second, so they are started only once the rest looks to take several."""
    results: Iterator[Result] = map(work, jobs)
    started, is_shared = time.monotonic(), False
    for done in range(1, len(jobs) + 1):
        result = next(results)
        progress(stage, done, len(jobs), "")
        spent = time.monotonic() - started
        if not is_shared and spent > SAMPLE_SECONDS and spent / done * (len(jobs) - done) > WORTH_SHARING_SECONDS:
            is_shared, results = True, in_processes(work, jobs[done:])
        yield result


def _done_in[Job, Result](folder: Path, work: Callable[[Job], Result], job: Job) -> Result:
    if _is_worker:  # It may have started when relative paths meant something else.
        os.chdir(folder)
    return work(job)


@contextmanager
def _starting_workers() -> Iterator[None]:
    """They inherit deafness to Ctrl-C, which would otherwise print a traceback if it came during their imports.

    They are also sent the command's arguments. A long list of files would fill the pipe, and start them one by one.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    handler, arguments, sys.argv = signal.signal(signal.SIGINT, signal.SIG_IGN), sys.argv, sys.argv[:1]
    try:
        yield
    finally:
        sys.argv = arguments
        signal.signal(signal.SIGINT, handler)


def _become_worker() -> None:
    global _is_worker
    _is_worker = True
    cv2.setNumThreads(1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent answers Ctrl-C, and stops its workers.
