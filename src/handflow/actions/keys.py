"""Pressing keys."""

import os
import sys
import threading
from collections.abc import Sequence
from functools import cache
from typing import Protocol

from handflow.actions.keyboards.names import keys_in
from handflow.actions.notice import Notice
from handflow.extras import need

_pressing = threading.Lock()  # Or one action's modifier could be down during another's key.


class Keyboard(Protocol):
    """Making one fails if its keys would not arrive."""

    def check(self, keys: Sequence[str]) -> None: ...

    def press(self, keys: Sequence[str]) -> None:
        """They go down in order, and come up in reverse."""


class KeyPress:
    def __init__(self, combination: str, dry_run: bool) -> None:
        self._combination, self._keys = combination, keys_in(combination)
        if not dry_run:
            with _pressing:
                _keyboard().check(self._keys)

    def __str__(self) -> str:
        return f"key {self._combination}"

    def __call__(self, notice: Notice) -> None:
        with _pressing:
            try:
                _keyboard().press(self._keys)
            except Exception:
                _keyboard.cache_clear()  # The desktop may have restarted, so the next press connects afresh.
                raise


@cache
def _keyboard() -> Keyboard:
    need("actions")
    if sys.platform != "linux":
        from handflow.actions.keyboards.native import NativeKeyboard

        return NativeKeyboard()
    from handflow.actions.keyboards.wayland import WaylandKeyboard
    from handflow.actions.keyboards.x11 import X11Keyboard

    # Wayland has an X display too, but keys that are pressed there reach only X's own windows.
    if os.environ.get("WAYLAND_DISPLAY") or os.environ.get("XDG_SESSION_TYPE") == "wayland":
        return WaylandKeyboard()
    keyboard = X11Keyboard()
    return WaylandKeyboard() if keyboard.is_xwayland else keyboard
