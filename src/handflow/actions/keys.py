"""Pressing keys."""

import os
import re
import threading
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any

from handflow.errors import HandflowError
from handflow.extras import need
from handflow.runtime.spotting import Event

_OTHER_NAMES = {
    "control": "ctrl",
    "escape": "esc",
    "return": "enter",
    "super": "cmd",
    "win": "cmd",
    "pageup": "page_up",
    "pagedown": "page_down",
}
_pressing = threading.Lock()  # Or one action's modifier could be down during another's key.


@cache
def _load_keyboard() -> tuple[ModuleType, bool]:
    """pynput's keyboard, and whether it can press keys. pynput chooses its backend once, as it is imported."""
    try:
        return import_module("pynput.keyboard"), True
    except ImportError:
        os.environ["PYNPUT_BACKEND"] = "dummy"  # It knows the keys' names, and needs no display.
        try:
            return import_module("pynput.keyboard"), False
        finally:
            del os.environ["PYNPUT_BACKEND"]  # Programs that we start would inherit it.


class KeyPress:
    """Keys joined by plus signs go down in order, and come up in reverse."""

    def __init__(self, combination: str, dry_run: bool) -> None:
        need("actions")
        keyboard, can_press = _load_keyboard()
        if not can_press and not dry_run:
            raise HandflowError("keys cannot be pressed here: on Linux they need an X display")
        self._combination, self._keyboard = combination, keyboard.Controller()
        self._keys: list[Any] = []
        for name in (each.strip() for each in re.split(r"(?<!\+)\+(?!$)", combination)):
            named = _OTHER_NAMES.get(name.lower(), name.lower())
            if len(name) != 1 and named not in keyboard.Key.__members__:
                raise HandflowError(
                    f"unknown key {name}; give a character, or one of {', '.join(keyboard.Key.__members__)}"
                )
            # People write Ctrl+C for a shortcut that has no Shift in it.
            self._keys.append(keyboard.Key[named] if len(name) != 1 else name.lower() if self._keys else name)

    def __str__(self) -> str:
        return f"key {self._combination}"

    def __call__(self, event: Event) -> None:
        with _pressing, self._keyboard.pressed(*self._keys):
            pass
