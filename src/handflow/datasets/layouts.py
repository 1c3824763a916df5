"""Recognising a dataset from what is on disk."""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from handflow.datasets.clips import IGNORE, Clip
from handflow.datasets.folders import read_class_folders, sketches_in, subfolders
from handflow.datasets.published import READERS, read_list
from handflow.datasets.tables import TABLE_NAME, listed_path, read_table, rows_under
from handflow.errors import HandflowError
from handflow.terms import NONE
from handflow.video.folders import listing

_CLASS_FOLDERS = "class folders"
_LABEL_SUFFIXES = {".csv", ".lst", ".tsv", ".txt"}
MOST_FOLDERS_SEARCHED = 12  # For label files. A folder with more than this holds clips.


@dataclass(frozen=True)
class Dataset:
    path: Path
    layout: str
    clips: list[Clip]
    ignored: list[Clip]  # Spans of untrimmed video in which any answer is accepted.
    sketches: list[Path]  # SVG files in class folders.
    empty: list[Path]  # Class folders with nothing to learn from.


def read_dataset(path: Path, folder_fps: float | None = None) -> Dataset:
    """`path` is a folder or a label file. `folder_fps` replaces the layout's own rate for folders of frames."""
    if not path.exists():
        raise HandflowError(f"{path}: no such file or folder")
    for layout, clips in _readings(path):
        classes = _class_folders(path, clips) if layout == _CLASS_FOLDERS else []
        sketches = [sketch for folder in classes for sketch in sketches_in(folder)]
        if clips or sketches:
            spellings = {NONE: NONE, IGNORE: IGNORE}
            clips = [_tidied(clip, spellings, folder_fps) for clip in clips]
            ignored = {clip: None for clip in clips if clip.label == IGNORE and clip.is_span}
            used = {each.parent for each in (*(clip.path for clip in clips), *sketches)} if classes else set()
            empty = [folder for folder in classes if folder not in used]
            return Dataset(
                path, layout, [clip for clip in clips if clip not in ignored], list(ignored), sketches, empty
            )
    if path.is_file() and read_table(path) is None:
        raise HandflowError(f"{path}: has no header row with the columns path and label, and is no list that we know")
    raise HandflowError(f"{path}: holds no clips; expected DATA/<label>/<clip>, or a CSV with path and label columns")


def _readings(path: Path) -> Iterator[tuple[str, list[Clip]]]:
    """In order of precedence: whoever wrote a label file meant it to be used."""
    if not path.is_dir():
        yield from _from_tables([path])
        yield from _from_published([path])
        yield "MMAction2 lists", list(read_list(path))
        return
    if (path / TABLE_NAME).is_file():
        yield from _readings(path / TABLE_NAME)
        raise HandflowError(f"{path / TABLE_NAME}: has no header row with the columns path and label, or no clips")
    files = _label_files(path)
    yield from _from_tables([file for file in files if file.suffix.lower() in (".csv", ".tsv")])
    yield from _from_published(files)
    if len(folders := subfolders(path)) <= MOST_FOLDERS_SEARCHED:
        yield from _from_published([file for folder in folders for file in _label_files(folder)])
    yield _CLASS_FOLDERS, read_class_folders(path)


def _class_folders(path: Path, clips: list[Clip]) -> list[Path]:
    return [
        folder for top in sorted({clip.path.parent.parent for clip in clips} or {path}) for folder in subfolders(top)
    ]


def _label_files(folder: Path) -> list[Path]:
    return [path for path in listing(folder) if path.suffix.lower() in _LABEL_SUFFIXES and path.is_file()]


def _from_tables(files: list[Path]) -> Iterator[tuple[str, list[Clip]]]:
    tables = {file: clips for file in files if (clips := read_table(file))}
    if len(tables) > 1:
        raise HandflowError(f"{files[0].parent}: has several tables ({', '.join(t.name for t in tables)}); name one")
    for table, clips in tables.items():
        yield "table", clips + _videos_without_events(table, clips)


def _from_published(files: list[Path]) -> Iterator[tuple[str, list[Clip]]]:
    return ((layout, list(reader(files))) for layout, reader in READERS.items())


def _videos_without_events(table: Path, clips: list[Clip]) -> list[Clip]:
    """Beside events.csv, videos.csv may list every video. One that has no events shows no gesture."""
    videos = table.with_name("videos.csv")
    rows = rows_under(videos, "path") if table.name == "events.csv" and videos.is_file() else None
    eventful = {clip.path for clip in clips}
    paths = (listed_path(table.parent, cells["path"]) for _, cells in rows or () if cells.get("path"))
    return [Clip(path, NONE) for path in paths if path not in eventful]


def _tidied(clip: Clip, spellings: dict[str, str], folder_fps: float | None) -> Clip:
    """Labels that differ only in letter case are one label, spelt as it first came."""
    label = unicodedata.normalize("NFC", clip.label.strip())
    return replace(clip, label=spellings.setdefault(label.casefold(), label), fps=folder_fps or clip.fps)
