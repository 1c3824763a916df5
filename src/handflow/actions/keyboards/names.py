"""The names of keys, which are the same on every platform."""

import re

from handflow.errors import HandflowError

# X and Wayland know a key by its keysym.
KEYSYMS = {
    **{"alt": 0xFFE9, "alt_l": 0xFFE9, "alt_r": 0xFFEA, "alt_gr": 0xFE03},
    **{"cmd": 0xFFEB, "cmd_l": 0xFFEB, "cmd_r": 0xFFEC},
    **{"ctrl": 0xFFE3, "ctrl_l": 0xFFE3, "ctrl_r": 0xFFE4},
    **{"shift": 0xFFE1, "shift_l": 0xFFE1, "shift_r": 0xFFE2},
    **{"left": 0xFF51, "up": 0xFF52, "right": 0xFF53, "down": 0xFF54},
    **{"home": 0xFF50, "end": 0xFF57, "page_up": 0xFF55, "page_down": 0xFF56},
    **{"space": 0x20, "tab": 0xFF09, "enter": 0xFF0D, "esc": 0xFF1B},
    **{"backspace": 0xFF08, "delete": 0xFFFF, "insert": 0xFF63},
    **{"menu": 0xFF67, "pause": 0xFF13, "print_screen": 0xFF61},
    **{"caps_lock": 0xFFE5, "num_lock": 0xFF7F, "scroll_lock": 0xFF14},
    **{"media_volume_down": 0x1008FF11, "media_volume_mute": 0x1008FF12, "media_volume_up": 0x1008FF13},
    **{"media_play_pause": 0x1008FF14, "media_stop": 0x1008FF15, "media_eject": 0x1008FF2C},
    **{"media_previous": 0x1008FF16, "media_next": 0x1008FF17},
    **{f"f{number}": 0xFFBD + number for number in range(1, 25)},
}
_OTHER_NAMES = {
    "control": "ctrl",
    "escape": "esc",
    "return": "enter",
    "super": "cmd",
    "win": "cmd",
    "pageup": "page_up",
    "pagedown": "page_down",
}


def keys_in(combination: str) -> list[str]:
    """Each is a character, or a name in KEYSYMS."""
    keys: list[str] = []
    for written in (each.strip() for each in re.split(r"(?<!\+)\+(?!$)", combination)):
        if len(written) == 1:
            # People write Ctrl+C for a shortcut that has no Shift in it.
            keys.append(written.lower()[0] if keys else written)
        elif (name := _OTHER_NAMES.get(written.lower(), written.lower())) in KEYSYMS:
            keys.append(name)
        else:
            raise HandflowError(f"unknown key {written}; give a character, or one of {', '.join(KEYSYMS)}")
    return keys


def keysym_of(key: str) -> int:
    """Latin-1 characters are their own keysyms, and the rest of Unicode has a range to itself."""
    return KEYSYMS.get(key) or (ord(key) if ord(key) < 0x100 else 0x1000000 + ord(key))
