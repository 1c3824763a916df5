"""Finding the clips of a dataset."""

from pathlib import Path

from handflow.datasets.clips import Clip
from handflow.datasets.tables import TABLE_NAME, read_table
from handflow.errors import HandflowError
from handflow.video.folders import listing, pictures_in

_VIDEO_SUFFIXES = {
    *(".3gp", ".avi", ".flv", ".gif", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4"),
    *(".mpeg", ".mpg", ".mts", ".mxf", ".ogv", ".ts", ".webm", ".wmv"),
}


def read_dataset(path: Path) -> list[Clip]:
    """From a CSV table, or from class folders: DATA/<label>/<video or folder of frames>."""
    if not path.exists():
        raise HandflowError(f"{path}: no such file or folder")
    if not path.is_dir():
        clips = read_table(path)
    elif (path / TABLE_NAME).is_file():
        clips = read_table(path / TABLE_NAME)
    else:
        clips = [
            Clip(entry, folder.name)
            for folder in listing(path)
            if folder.is_dir()
            for entry in listing(folder)
            if _is_clip(entry)
        ]
    if not clips:
        raise HandflowError(
            f"{path}: holds no clips; expected DATA/<label>/<clip>, or a CSV with path and label columns"
        )
    return clips


def _is_clip(path: Path) -> bool:
    return bool(pictures_in(path)) if path.is_dir() else path.suffix.lower() in _VIDEO_SUFFIXES
