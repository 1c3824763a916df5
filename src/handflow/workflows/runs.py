"""The folders in which runs keep their checkpoints and logs."""

import logging
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from handflow.datasets.cache import TRAINING_CODE, cache_folder, code_digest, key_of
from handflow.errors import HandflowError
from handflow.files import is_locked, lock_on
from handflow.training.distributed import DistributedContext

KEPT_SECONDS = 30 * 24 * 3600
_LOCK = ".lock"
_log = logging.getLogger(__name__)


def run_key(*identity: object) -> str:
    """What other code has trained is neither resumed nor reused."""
    return key_of(code_digest(TRAINING_CODE), *identity)


@contextmanager
def run_folder(*identity: object) -> Iterator[Path]:
    """Two runs of the same work take turns. Runs that nobody has touched for a month are removed."""
    folder = cache_folder() / "runs" / run_key(*identity)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        folder.touch()
    except OSError as error:
        raise HandflowError(f"{folder}: cannot be written: {error.strerror}; HANDFLOW_CACHE moves it") from error
    for old in folder.parent.glob("[0-9a-f]" * len(folder.name)):  # HANDFLOW_CACHE may name a folder with other runs.
        with suppress(OSError):  # Another run may be removing it.
            if old.stat().st_mtime < time.time() - KEPT_SECONDS and not is_locked(old / _LOCK):
                shutil.rmtree(old)
    if not DistributedContext().is_main:
        yield folder
        return
    if is_locked(folder / _LOCK):
        _log.warning("the same training is running elsewhere; waiting for it to end")
    with lock_on(folder / _LOCK):
        yield folder
