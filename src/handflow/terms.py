"""Names that every layer shares. Nothing heavy is imported here, so the command line starts quickly."""

import unicodedata
from collections.abc import Callable, Iterable
from enum import StrEnum
from typing import NoReturn

from handflow.errors import HandflowError

NONE = "none"
VOCABULARIES = ("commands", "shapes", "digits")  # The sets of movements that the simulator can perform.
BUILT_IN_MODELS = (*VOCABULARIES, "poses")
SENSITIVITY = 0.5
POSES = ("open_palm", "fist", "thumb_up", "thumb_down", "victory", "point", "ok", "love_you", "call")
MOST_GESTURES = 1000
# Given names become folders and spreadsheet cells.
NAME_PATTERN = r"^\w([\w .-]{0,62}\w)?$"
NAME_RULE = "use letters and digits, with only spaces, dots or dashes between them"
DEFAULT_BACKBONE = "mobilenetv2_100.ra_in1k"
FOLDER_FPS = 15.0  # A folder of frames has no timestamps.

Progress = Callable[[str, int, int, str], None]  # A stage, how much of it is done, out of how much, and a remark.


def plain(name: str) -> str:
    """Without what cannot be seen: how its accents are stored, and what kind of spaces it has."""
    return " ".join(unicodedata.normalize("NFC", name.replace("\u200b", "").replace("\ufeff", "")).split())


def folded(name: str) -> str:
    """The same for names that people take to be the same."""
    return plain(name).casefold()


class Spellings:
    """Gives each name as it was first spelt."""

    def __init__(self, known: Iterable[str] = ()) -> None:
        self._first = {folded(name): name for name in known}

    def __call__(self, name: str) -> str:
        return self._first.setdefault(folded(name), plain(name))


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


class Architecture(StrEnum):
    STREAM = "stream"
    C3D = "c3d"
    OFMT_CNN = "ofmt-cnn"
    C3D_OFMT = "c3d-ofmt"
    MOBILENET_LSTM = "mobilenet-lstm"


class RecipeName(StrEnum):
    FAST = "fast"
    PAPER = "paper"


class Paper(StrEnum):
    C3D_OFMT = "c3d-ofmt"
    MOBILENET_LSTM = "mobilenet-lstm"


class Split(StrEnum):
    TRAIN = "train"
    VAL = "val"
    TEST = "test"


SPLIT_NAMES = {
    **dict.fromkeys(["train", "training"], Split.TRAIN),
    **dict.fromkeys(["val", "valid", "validation", "dev"], Split.VAL),
    **dict.fromkeys(["test", "testing"], Split.TEST),
}


class TemplateKind(StrEnum):
    OFMT = "ofmt"
    MEI = "mei"
    MHI = "mhi"
    TRAJECTORY = "trajectory"
    FLOW = "flow"
