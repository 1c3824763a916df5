"""The cameras that Home Assistant has paused, kept on disk, since the broker may be away when the service starts."""

import hashlib
import logging
import os
from collections.abc import Set
from pathlib import Path

from platformdirs import user_state_path

from handflow.errors import HandflowError
from handflow.files import replacing

_log = logging.getLogger(__name__)


class Pauses:
    """Each config file has its own."""

    def __init__(self, config: Path) -> None:
        key = hashlib.sha256(os.fsencode(config.absolute())).hexdigest()[:16]
        self._path = user_state_path("handflow") / f"paused-{key}.txt"
        try:
            self.names = frozenset(self._path.read_text("utf-8", "replace").splitlines())
        except OSError:
            self.names = frozenset()

    def keep(self, names: Set[str]) -> None:
        if names == self.names:
            return
        self.names = frozenset(names)
        try:
            with replacing(self._path, durable=True) as draft:
                draft.write_text("".join(f"{name}\n" for name in sorted(names)), "utf-8")
        except HandflowError as error:
            _log.warning("after a restart, only the broker will know which cameras are paused: %s", error)
