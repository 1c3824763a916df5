"""Class folders: DATA/<label>/<video, folder of frames or photo>, optionally under train/, val/ and test/."""

from collections.abc import Callable
from pathlib import Path

from handflow.datasets.clips import Clip
from handflow.terms import SPLIT_NAMES, Split, folded
from handflow.video.folders import listing, pictures_in

VIDEO_SUFFIXES = {
    *(".3gp", ".avi", ".flv", ".gif", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4"),
    *(".mpeg", ".mpg", ".mts", ".mxf", ".ogv", ".ts", ".webm", ".wmv"),
}
# Drives and file servers make these. The first holds thumbnails, which would pass for frames.
_SYSTEM_FOLDERS = {"@eaDir", "#recycle", "$RECYCLE.BIN", "System Volume Information", "lost+found", "__pycache__"}


def read_class_folders(data: Path) -> list[Clip]:
    splits = {folder: SPLIT_NAMES.get(folded(folder.name)) for folder in subfolders(data)}
    # A gesture may be called "train" or "test". Then it has clips where a split has classes.
    under_splits = [clip for folder, split in splits.items() if split for clip in _classes(folder, split, clips_in)]
    return under_splits or _classes(data, None, _examples_in)


def subfolders(folder: Path) -> list[Path]:
    return [path for path in _own(folder) if path.is_dir()]


def clips_in(folder: Path) -> list[Path]:
    return [
        path for path in _own(folder) if (pictures_in(path) if path.is_dir() else path.suffix.lower() in VIDEO_SUFFIXES)
    ]


def sketches_in(folder: Path) -> list[Path]:
    return [path for path in listing(folder) if path.suffix.lower() == ".svg"]


def _own(folder: Path) -> list[Path]:
    return [path for path in listing(folder) if path.name not in _SYSTEM_FOLDERS]


def _examples_in(folder: Path) -> list[Path]:
    """Pictures beside clips are thumbnails."""
    return clips_in(folder) or pictures_in(folder)


def _classes(data: Path, split: Split | None, find: Callable[[Path], list[Path]]) -> list[Clip]:
    return [Clip(path, folder.name, split=split) for folder in subfolders(data) for path in find(folder)]
