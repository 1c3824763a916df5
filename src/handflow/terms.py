"""Names that every layer shares. Nothing heavy is imported here, so the command line starts quickly."""

from collections.abc import Callable
from enum import StrEnum
from typing import NoReturn

from handflow.errors import HandflowError

NONE = "none"
BUILT_IN_MODELS = ("commands", "shapes", "digits")
FOLDER_FPS = 15.0  # A folder of frames has no timestamps.

Progress = Callable[[str, int, int, str], None]  # A stage, how much of it is done, out of how much, and a remark.


class View(StrEnum):
    """Where the camera is, which decides what the performer's left looks like."""

    FACING = "facing"
    MIRROR = "mirror"
    FIRST_PERSON = "first-person"

    @property
    def reverses_sides(self) -> bool:
        """Whether the performer's left is on the picture's right."""
        return self is View.FACING

    @classmethod
    def _missing_(cls, value: object) -> NoReturn:
        raise HandflowError(f"unknown view {value!r}; choose from {', '.join(cls)}")


class TemplateKind(StrEnum):
    OFMT = "ofmt"
    MEI = "mei"
    MHI = "mhi"
    FLOW = "flow"
