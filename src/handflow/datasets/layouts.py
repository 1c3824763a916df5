"""Recognising a dataset from what is on disk."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from handflow.datasets.clips import IGNORE, Clip
from handflow.datasets.folders import read_class_folders, sketches_in, subfolders
from handflow.datasets.published import READERS, read_list
from handflow.datasets.rows import listed_path, rows_under
from handflow.datasets.tables import TABLE_NAME, read_table
from handflow.errors import HandflowError
from handflow.terms import MOST_GESTURES, NONE, Spellings, folded
from handflow.video.folders import listing

_CLASS_FOLDERS = "class folders"
_LABEL_SUFFIXES = {".csv", ".lst", ".tsv", ".txt"}
_NOT_TEXT = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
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
            clips = tidied(path, clips, folder_fps)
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
    if (table := listed_path(path, TABLE_NAME)).is_file():
        yield from _readings(table)
        raise HandflowError(f"{table}: has no header row with the columns path and label, or no clips")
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
    videos = listed_path(table.parent, "videos.csv")
    rows = rows_under(videos, "path") if folded(table.name) == "events.csv" and videos.is_file() else None
    eventful = {clip.path for clip in clips}
    paths = (listed_path(table.parent, cells["path"]) for _, cells in rows or () if cells.get("path"))
    return [Clip(path, NONE) for path in paths if path not in eventful]


def tidied(path: Path, clips: list[Clip], folder_fps: float | None) -> list[Clip]:
    """Labels or groups that differ only in letter case are one, spelt as it first came."""
    labels = _respelt((clip.label for clip in clips), Spellings((NONE, IGNORE)))
    groups = _respelt((clip.group for clip in clips), Spellings())
    if len(set(labels.values()) - {NONE, IGNORE}) > MOST_GESTURES:
        raise HandflowError(f"{path}: has more labels than the limit of {MOST_GESTURES} gestures")
    for written, label in labels.items():
        if not label or _NOT_TEXT.search(label):
            raise HandflowError(f"{path}: the label {written!r} is blank, or has control codes or stray bytes")
    return [Clip(c.path, labels[c.label], c.start, c.end, groups[c.group], c.split, folder_fps or c.fps) for c in clips]


def _respelt(names: Iterable[str], spell: Spellings) -> dict[str, str]:
    return {name: spell(name) for name in dict.fromkeys(names)}
