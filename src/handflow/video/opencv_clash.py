"""On macOS, the wheels of PyAV and OpenCV each hold a copy of FFmpeg's camera classes.

The system then warns of "mysterious crashes" as the second loads. Those classes are never used: handflow opens no
camera through PyAV, and OpenCV has camera code of its own.
"""

import os
from importlib import import_module


def load_both_quietly() -> None:
    try:
        stderr = os.dup(2)
    except OSError:  # There is none.
        return
    try:
        with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), 2)
        import_module("av")
        import_module("cv2")
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)
