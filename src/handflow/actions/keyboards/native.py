"""Keys on macOS and Windows, through pynput."""

import sys
from collections.abc import Sequence

from pynput.keyboard import Controller, Key

from handflow.errors import HandflowError


class NativeKeyboard:
    def __init__(self) -> None:
        if sys.platform == "darwin":
            from HIServices import AXIsProcessTrusted

            if not AXIsProcessTrusted():  # Without it, macOS drops every key and reports no error.
                raise HandflowError(
                    "keys cannot be pressed until the program that runs handflow, such as Terminal, is allowed in "
                    "System Settings, Privacy & Security, Accessibility"
                )
        self._controller = Controller()

    def check(self, keys: Sequence[str]) -> None:
        if missing := [key for key in keys if len(key) > 1 and key not in Key.__members__]:
            raise HandflowError(f"this system has no key {missing[0]}")

    def press(self, keys: Sequence[str]) -> None:
        with self._controller.pressed(*(Key[key] if len(key) > 1 else key for key in keys)):
            pass
