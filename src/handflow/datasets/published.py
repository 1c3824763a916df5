"""The layouts of published datasets. A reader is given label files, and gives no clips unless it knows them."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from handflow.datasets.clips import Clip
from handflow.datasets.rows import MOST_TITLE_ROWS, Row, listed_path, rows_like, rows_under
from handflow.errors import HandflowError
from handflow.files import read_lines
from handflow.terms import NONE, SPLIT_NAMES, Split, folded
from handflow.video.containers import stated_rate
from handflow.video.folders import listing

JESTER_FPS, IPN_FPS = 12.0, 30.0
_JESTER_NONE = {"no gesture": NONE, "doing other things": NONE}
_IPN_NONE = {"D0X": NONE}
_NUMBER = r"\d{1,18}"
_NAMES_FILE = r"(label_?map.*|class_?ind.*|labels|classes|class_?names|categor(y|ies))\.txt"


def read_jester(files: Sequence[Path]) -> Iterator[Clip]:
    for file in _named(files, r"jester-v1-(train|validation|test)\.csv"):
        root = _Root(file, "20bn-jester-v1")
        for _, cells in _rows(file, {"id": _NUMBER, "label": "[^;]*"}):
            if label := cells["label"]:  # The test set is published without its labels.
                yield Clip(root.find(cells["id"]), _jester_label(label), split=_split_of(file), fps=JESTER_FPS)


def read_kaggle_jester(files: Sequence[Path]) -> Iterator[Clip]:
    for file in _named(files, r"(train|validation|test)\.csv"):
        root = _Root(file, file.stem)
        for _, cells in rows_under(file, "label", "frames", "label_id") or ():
            if cells.get("label"):
                path = root.find(cells.get("video_id") or cells.get("id", ""))
                yield Clip(path, _jester_label(cells["label"]), split=_split_of(file), fps=JESTER_FPS)


def read_upgrad(files: Sequence[Path]) -> Iterator[Clip]:
    rows = []
    for file in filter(_may_be_upgrad, _named(files, r"(train|val)\.csv")):
        root = _Root(file, file.stem)
        for _, cells in rows_like(file, {"folder": ".+", "name": r"(?!\d+$).+", "index": _NUMBER}) or ():
            rows.append((root.find(cells["folder"]), cells["name"], int(cells["index"]), _split_of(file)))
    spellings: dict[int, Counter[str]] = defaultdict(Counter)
    for _, name, number, _ in rows:
        spellings[number][name] += 1
    names = _distinct({number: counts.most_common(1)[0][0] for number, counts in spellings.items()})
    return (Clip(path, names[number], split=split) for path, _, number, split in rows)


def _may_be_upgrad(file: Path) -> bool:
    """Other datasets have a train.csv too. This one has semicolons, or else its clips are where they should be."""
    lines = read_lines(file)[:MOST_TITLE_ROWS]
    names = filter(None, (re.split("[,\t]", line)[0].strip('" ') for line in lines))
    clips = (listed_path(file.with_suffix(""), name) for name in names)
    return any(";" in line for line in lines) or any(map(os.path.lexists, clips))


def read_graffiti(files: Sequence[Path]) -> Iterator[Clip]:
    for file in _named(files, r"start_end_frames_.+_[^_]+_ex\d+\.txt"):
        name = file.stem[len("start_end_frames_") :]
        video = file.with_name(f"digits_{name}.avi")
        rate = _rate(video)
        for place, (label, *frames) in _lines(file, rf"(\S+) ({_NUMBER}) ({_NUMBER})", "class first last"):
            yield Clip(video, label, *_seconds(place, frames, rate), group=name.split("_")[-2])


def read_ipn(files: Sequence[Path]) -> Iterator[Clip]:
    for file in _named(files, r"annot_(train|test)list\.txt") or _named(files, r"annot_list\.txt"):
        root = _Root(file, "frames")
        numbers = dict.fromkeys(("id", "t_start", "t_end", "frames"), _NUMBER)
        for place, cells in _rows(file, {"video": ".+", "label": ".+", **numbers}):
            frames = cells["t_start"], cells["t_end"]
            yield _ipn_clip(place, root.find(cells["video"]), cells["label"], frames, _split_of(file))


def read_ipn_lists(files: Sequence[Path]) -> Iterator[Clip]:
    for file in _named(files, r"(train|val|test)listall\.txt"):
        root, names = _Root(file), _class_names(file)
        lines = _lines(file, rf"(.+?) ({_NUMBER}) ({_NUMBER}) ({_NUMBER})", "folder class first last")
        for place, (folder, number, *frames) in lines:
            yield _ipn_clip(place, root.find(folder), _name(place, names, number), frames, _split_of(file))


def read_nvgesture(files: Sequence[Path]) -> Iterator[Clip]:
    for file in _named(files, r".*\.lst"):
        root = _Root(file)
        pattern = rf"(?=.*\bpath:(\S+))(?=.*\bcolor:(\w+):({_NUMBER}):({_NUMBER}))(?=.*\blabel:(\S+)).*"
        for place, (folder, name, *frames, label) in _lines(file, pattern, "fields path, color and label"):
            video, subject = root.find(f"{folder}/{name}.avi"), re.search(r"subject\d+", folder)
            span = _seconds(place, frames, _rate(video))
            yield Clip(video, label, *span, group=subject[0] if subject else "", split=_split_of(file))


def read_mmaction(files: Sequence[Path]) -> Iterator[Clip]:
    lists = _named(files, r".*(train|val|test|list).*\.txt")
    # The tools write each list twice, for videos and for the frames taken from them.
    return (clip for file in _named(lists, r".*videos.*") or lists for clip in read_list(file))


def read_list(file: Path) -> Iterator[Clip]:
    """Any sentence that ends in a number has this form, so it counts as a list only if its first clip is there."""
    split, pattern = _split_of(file), rf"(.+?)(?: \d+)? ({_NUMBER})"
    root = _Root(file, *(kind + end for kind in ("videos", "rawframes") for end in ("", f"_{split}")))
    first = _match(pattern, next(filter(str.strip, read_lines(file)), ""))
    if first and os.path.lexists(root.find(first[1])):
        names = _class_names(file)
        for place, (name, number) in _lines(file, pattern, "path label, or folder frame_count label"):
            yield Clip(root.find(name), _name(place, names, number), split=split)


class _Root:
    """Where a label file's paths start: beside it or one folder up, perhaps in a folder that the layout names."""

    def __init__(self, file: Path, *names: str) -> None:
        tops = file.parent, file.absolute().parent.parent
        self._candidates = [top / name for top in tops for name in (*names, "")]
        self._found: Path | None = None

    def find(self, text: str) -> Path:
        self._found = self._found or next((c for c in self._candidates if os.path.lexists(listed_path(c, text))), None)
        return listed_path(self._found or self._candidates[0], text)


def _named(files: Sequence[Path], pattern: str) -> list[Path]:
    return [file for file in files if re.fullmatch(pattern, file.name, re.IGNORECASE)]


def _rows(file: Path, form: Mapping[str, str]) -> Iterator[Row]:
    rows = rows_like(file, form)
    if rows is None and any(map(str.strip, read_lines(file))):
        raise HandflowError(f"{file}: expected rows of {', '.join(form)}")
    return rows or iter(())


def _match(pattern: str, line: str) -> re.Match[str] | None:
    """A space in the pattern stands for any gap."""
    return re.fullmatch(pattern.replace(" ", r"(?<!\s)\s++"), line.strip())


def _lines(file: Path, pattern: str, form: str) -> Iterator[tuple[str, tuple[str, ...]]]:
    for number, line in enumerate(read_lines(file), 1):
        if match := _match(pattern, line):
            yield f"{file}, line {number}", match.groups("")
        elif line.strip(" \t;,"):
            raise HandflowError(f"{file}, line {number}: expected {form}")


@lru_cache(maxsize=16)
def _split_of(file: Path) -> Split | None:
    words = re.findall("[a-z]+", file.stem.casefold().replace("list", " "))
    return next((SPLIT_NAMES[word] for word in words if word in SPLIT_NAMES), None)


def _class_names(file: Path) -> dict[int, str]:
    """From a file beside it, of `number name` lines, or of names that count from 0."""
    for names_file in _named(listing(file.parent), _NAMES_FILE):
        lines = [groups for _, groups in _lines(names_file, rf"(?:({_NUMBER}) )?(.+)", "a name")]
        if all(number for number, _ in lines):
            return {int(number): name for number, name in lines}
        return {index: " ".join(groups).strip() for index, groups in enumerate(lines)}
    return {}


def _name(place: str, names: dict[int, str], number: str) -> str:
    if names and int(number) not in names:
        raise HandflowError(f"{place}: the file of class names has no class {number}")
    return names.get(int(number), number)


def _distinct(names: dict[int, str]) -> dict[int, str]:
    uses = Counter(map(folded, names.values()))
    return {number: name if uses[folded(name)] == 1 else f"{name} {number}" for number, name in names.items()}


def _jester_label(name: str) -> str:
    return _JESTER_NONE.get(folded(name), name)


def _ipn_clip(place: str, folder: Path, label: str, frames: Sequence[str], split: Split | None) -> Clip:
    subject = "_".join(folder.name.split("_")[:2])
    return Clip(folder, _IPN_NONE.get(label, label), *_seconds(place, frames, IPN_FPS), subject, split, IPN_FPS)


def _rate(video: Path) -> float:
    with suppress(HandflowError):  # The video is named with its fault when the clips are checked.
        return stated_rate(video)
    return 30.0


def _seconds(place: str, frames: Sequence[str], rate: float) -> tuple[float, float]:
    """Frames count from 1, and both ends are included. A margin of a quarter frame takes up rounding."""
    if int(frames[0]) > int(frames[1]):
        raise HandflowError(f"{place}: expected a first and a last frame, in that order")
    return max(0.0, (int(frames[0]) - 1.25) / rate), (int(frames[1]) - 0.75) / rate


READERS = {
    "Jester": read_jester,
    "Jester on Kaggle": read_kaggle_jester,
    "upGrad": read_upgrad,
    "Graffiti digits": read_graffiti,
    "IPN Hand": read_ipn,
    "IPN Hand lists": read_ipn_lists,
    "nvGesture": read_nvgesture,
    "MMAction2 lists": read_mmaction,
}
