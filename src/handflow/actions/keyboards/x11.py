"""Keys on X, through its XTEST extension. Unlike events that are sent to a window, these reach the desktop's grabs."""

import sys
from collections.abc import Sequence
from contextlib import redirect_stdout

from Xlib import X, display, error

from handflow.actions.keyboards.names import keysym_of
from handflow.errors import HandflowError


class X11Keyboard:
    def __init__(self) -> None:
        try:
            with redirect_stdout(sys.stderr):  # Xlib prints its warnings, which would land among the events.
                self._display = display.Display()
        except (error.DisplayError, error.ConnectionClosedError, OSError, OverflowError) as cause:
            raise HandflowError(
                f"keys cannot be pressed here: on Linux they need an X display or a Wayland desktop ({cause})"
            ) from cause
        if not self._display.has_extension("XTEST"):
            raise HandflowError("keys cannot be pressed here: the X server lacks the XTEST extension")

    @property
    def is_xwayland(self) -> bool:
        return "XWAYLAND" in self._display.list_extensions()

    def check(self, keys: Sequence[str]) -> None:
        """Any key can be given a place in the layout."""

    def press(self, keys: Sequence[str]) -> None:
        keycodes = list(dict.fromkeys(keycode for key in keys for keycode in self._keycodes(key)))
        for keycode in keycodes:
            self._display.xtest_fake_input(X.KeyPress, keycode)
        for keycode in reversed(keycodes):
            self._display.xtest_fake_input(X.KeyRelease, keycode)
        self._display.sync()

    def _keycodes(self, key: str) -> list[int]:
        """With Shift's, if the key needs it. The layout is read each time, since the user may switch it."""
        keysym, limits = keysym_of(key), self._display.display.info
        rows = self._display.get_keyboard_mapping(limits.min_keycode, limits.max_keycode - limits.min_keycode + 1)
        layout = dict(enumerate(rows, limits.min_keycode))
        for shifted in (False, True):
            for keycode, keysyms in layout.items():
                if keysyms[shifted] == keysym:
                    return [*self._keycodes("shift"), keycode] if shifted else [keycode]
        # The spare keycode is not given back, because a window may look it up only after the press.
        spare = max((keycode for keycode, keysyms in layout.items() if not any(keysyms)), default=None)
        if spare is None:
            raise HandflowError(f"the keyboard's layout has no {key}, and no room for it")
        self._display.change_keyboard_mapping(spare, [(keysym, keysym)])
        return [spare]
