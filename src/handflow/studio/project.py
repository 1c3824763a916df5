"""A project on disk: plain class folders, beside the model and the actions file."""

import secrets
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
import pydantic

from handflow.datasets.clips import Clip
from handflow.datasets.folders import clips_in, sketches_in, subfolders
from handflow.errors import HandflowError
from handflow.files import replacing
from handflow.runtime.model_file import SUFFIX
from handflow.terms import NAME_PATTERN, NAME_RULE, NONE, folded, plain
from handflow.video.frame import Frame
from handflow.video.sources import read_frames
from handflow.video.writing import video_writer

LONGEST_TAKE_SECONDS, FASTEST_TAKE_FPS = 120, 240
_TOO_LONG = f"The video is past the limit of {LONGEST_TAKE_SECONDS} s at {FASTEST_TAKE_FPS} frames a second."
TRASH = ".removed"  # Hidden, so training passes it over.
_NAME = pydantic.TypeAdapter[str](Annotated[str, pydantic.Field(pattern=NAME_PATTERN)])


@dataclass(frozen=True)
class SceneSequence:
    gesture: str
    name: str


class Project:
    """A name from the page is only ever compared with what is in a folder, or checked before a folder is made."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.model, self.actions = folder, folder / f"model{SUFFIX}", folder / "actions.toml"
        self._moving = threading.Lock()

    def takes(self) -> dict[str, list[str]]:
        return {each.name: [path.name for path in _takes_in(each)] for each in subfolders(self.folder)}

    def revision(self) -> str:
        """Changes whenever a take, the model or the actions file does, whoever changes it."""
        return " ".join(map(revision_of, (self.folder, self.model, self.actions, *subfolders(self.folder))))

    def path_of(self, take: SceneSequence) -> Path:
        folder = next((each for each in subfolders(self.folder) if each.name == take.gesture), None)
        for path in _takes_in(folder) if folder else ():
            if path.name == take.name:
                return path
        raise HandflowError(f"The take {take.name} is no longer in {take.gesture}.")

    def gesture_folder(self, name: str) -> Path:
        """Made if need be. Names that differ only in letter case are one gesture."""
        name = plain(name)
        for folder in subfolders(self.folder):
            if folded(folder.name) == folded(name):
                return folder
        try:
            folder = self.folder / (NONE if folded(name) == NONE else _NAME.validate_python(name))
        except pydantic.ValidationError:
            raise HandflowError(f"For a gesture's name, {NAME_RULE}, up to 64 in all.") from None
        if folded(name) in (self.model.name, self.actions.name):
            raise HandflowError(f"The studio keeps a file called {name}; choose another name.")
        folder.mkdir(exist_ok=True)
        return folder

    def forget(self, gesture: str) -> None:
        """Only a gesture without takes. Its folder may hold other files, such as .DS_Store, which are kept."""
        folder = self.gesture_folder(gesture)
        if _takes_in(folder):
            raise HandflowError(f"The gesture {gesture} still has takes.")
        self._move(folder, self.folder / TRASH / _stamp())

    def add_file(self, gesture: str, path: Path, mirrored: bool) -> SceneSequence:
        """A look at its end refuses a long video before any of it is encoded."""
        late, ending = False, read_frames(path, start_seconds=LONGEST_TAKE_SECONDS)
        with suppress(HandflowError):  # Reading it from the start says what is wrong.
            late = any(frame.seconds > LONGEST_TAKE_SECONDS for frame in ending)
        if late:
            raise HandflowError(_TOO_LONG)
        return self.add_video(gesture, read_frames(path), mirrored)

    def add_video(self, gesture: str, frames: Iterable[Frame], mirrored: bool = False, stem: str = "") -> SceneSequence:
        """Every take is stored as an unmirrored camera would have seen it."""
        with self._new_take(gesture, f"{stem or _stamp()}.mp4") as (take, draft), video_writer(draft) as write:
            first, count = None, 0
            for count, frame in enumerate(frames, 1):
                first = frame.seconds if first is None else first
                if frame.seconds - first > LONGEST_TAKE_SECONDS or count > LONGEST_TAKE_SECONDS * FASTEST_TAKE_FPS:
                    raise HandflowError(_TOO_LONG)
                write(np.ascontiguousarray(frame.image[:, ::-1]) if mirrored else frame.image, frame.seconds - first)
            if count < 3:
                raise HandflowError("A take needs at least three frames.")
        return take

    def add_sketch(self, gesture: str, points: Sequence[tuple[float, float]]) -> SceneSequence:
        if len(set(points)) < 2:
            raise HandflowError("Draw a longer stroke.")
        line = " ".join(f"{x:.4f},{y:.4f}" for x, y in points)
        with self._new_take(gesture, f"{_stamp()}.svg") as (take, draft):
            draft.write_text(
                '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 1 1" width="300" height="300">'
                f'<polyline points="{line}" fill="none" stroke="black" stroke-width="0.01"/></svg>\n'
            )
        return take

    def trim(self, take: SceneSequence, start: float, end: float) -> tuple[SceneSequence, str]:
        """Gives the shorter take, and the ticket that restores the whole one."""
        path = self.path_of(take)
        stem = f"{path.stem[:40]}-{secrets.token_hex(3)}"  # It keeps its place among the takes.
        trimmed = self.add_video(take.gesture, Clip(path, take.gesture, start, end).frames(), stem=stem)
        return trimmed, self.remove(take)

    def relabel(self, take: SceneSequence, gesture: str) -> SceneSequence:
        return self._move(self.path_of(take), self.gesture_folder(gesture))

    def remove(self, take: SceneSequence) -> str:
        """Nothing is deleted. Gives the ticket that `restore` takes."""
        source, ticket = self.path_of(take), _stamp()
        self._move(source, self.folder / TRASH / ticket / take.gesture)
        return ticket

    def restore(self, ticket: str) -> SceneSequence:
        for folder in subfolders(self.folder / TRASH):
            for gesture in subfolders(folder) if folder.name == ticket else ():
                for path in _takes_in(gesture):
                    return self._move(path, self.gesture_folder(gesture.name))
        raise HandflowError("That take is no longer among the removed ones.")

    @contextmanager
    def _new_take(self, gesture: str, name: str) -> Iterator[tuple[SceneSequence, Path]]:
        path = self.gesture_folder(gesture) / name
        with replacing(path, durable=True) as draft:
            yield SceneSequence(path.parent.name, path.name), draft

    def _move(self, source: Path, folder: Path) -> SceneSequence:
        with self._moving:
            folder.mkdir(parents=True, exist_ok=True)
            target = folder / source.name
            if target.exists() and target != source:
                target = target.with_stem(f"{source.stem}-{_stamp()}")
            source.rename(target)
        return SceneSequence(folder.name, target.name)


def revision_of(path: Path) -> str:
    with suppress(OSError):
        status = path.stat()
        return f"{status.st_mtime_ns}:{status.st_size}"
    return "missing"


def _takes_in(folder: Path) -> list[Path]:
    return [*clips_in(folder), *sketches_in(folder)]


def _stamp() -> str:
    return f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(3)}"
