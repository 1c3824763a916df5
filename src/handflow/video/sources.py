"""One way in for every kind of source."""

import os
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from handflow.errors import HandflowError
from handflow.terms import FOLDER_FPS
from handflow.urls import is_url, redacted
from handflow.video.cameras import camera_frames, is_camera
from handflow.video.decoding import Kind, Needs, file_frames, url_frames
from handflow.video.folders import folder_frames
from handflow.video.frame import Frame, check_length
from handflow.video.live import freshest, reconnecting
from handflow.video.replays import PlayOnce

Source = str | os.PathLike[str] | int


def source_of(text: str) -> str | int:
    """A short number is a camera. A longer one is a folder, as in Jester."""
    return int(text) if text.isdecimal() and len(text) <= 2 else text


def is_on_disk(source: Source) -> bool:
    return not (_is_url(source) or is_camera(source))


def _is_url(source: Source) -> bool:
    return isinstance(source, str) and is_url(source)


def display_name(source: Source) -> str:
    """A URL loses its secrets, since messages end up in logs."""
    if isinstance(source, int):
        return f"camera {source}"
    return redacted(str(source)) if _is_url(source) else str(source)


def display_names(sources: Sequence[Source]) -> list[str]:
    """URLs that differ only in what is hidden, such as a recorder's channels, are told apart by their position."""
    names = [display_name(source) for source in sources]
    behind: dict[str, set[str]] = {}
    for name, source in zip(names, sources, strict=True):
        behind.setdefault(name, set()).add(str(source))
    return [f"{name} ({position})" if len(behind[name]) > 1 else name for position, name in enumerate(names, 1)]


def read_frames(
    source: Source,
    folder_fps: float = FOLDER_FPS,
    finite: bool = False,
    start_seconds: float = 0,
    reconnect: bool = True,
    spacing_seconds: float = 0,
    intact: bool = False,
    stop: threading.Event | None = None,
    name: str | None = None,
) -> Iterator[Frame]:
    """Frames in order, timed from the first. With `finite`, a source that is too long for a clip is refused.

    Frames before `start_seconds` may be left out, and so may those that a caller ignores if it uses only frames that
    are `spacing_seconds` apart. With `reconnect`, a camera or live stream never ends. Damage to a recording is an
    error after its last frame or, with `intact`, where it is met. `stop` ends it from another thread. Messages call
    it by `name`, if it has one.
    """
    if not isinstance(source, str | os.PathLike | int):
        raise HandflowError(
            f"a source is a path, a URL or a camera, not {type(source).__name__}; push arrays to a stream"
        )
    name, stop, count = name or display_name(source), stop or threading.Event(), 0
    needs = Needs(finite, start_seconds, spacing_seconds, intact or finite)
    for frame in _open(source, name, folder_fps, reconnect, needs, stop):
        if stop.is_set():
            return
        if finite:  # A header may not say.
            check_length(frame.seconds, name)
        count += 1
        yield frame
        del frame  # So that the decoder can use its buffer for the next one.
    if count < 2 and not stop.is_set():
        raise HandflowError(f"{name}: has {'only one frame' if count else 'no frames'}, so there is no motion to see")


def _open(
    source: Source, name: str, folder_fps: float, reconnect: bool, needs: Needs, stop: threading.Event
) -> Iterator[Frame]:
    if _is_url(source):
        return _open_url(str(source).strip(), name, reconnect, needs.finite, stop)
    if isinstance(source, int) or is_camera(source):
        if needs.finite:
            raise HandflowError(f"{name}: a camera has no end; use watch")
        frames = camera_frames(source, name)
        return freshest(
            reconnecting(frames, lambda: camera_frames(source, name), name) if reconnect else frames, stop=stop
        )
    if not os.path.exists(source):  # noqa: PTH110 (Path.exists raises for a name that is too long, and takes "" for ".")
        raise HandflowError(f"{name}: no such file or folder")
    path = Path(source)
    if path.is_dir():
        return folder_frames(path, name, folder_fps, needs.finite)
    return file_frames(path, name, needs)


def _open_url(url: str, name: str, reconnect: bool, finite: bool, stop: threading.Event) -> Iterator[Frame]:
    asked = time.monotonic()
    frames, kind = url_frames(url, name, finite)
    if kind is Kind.RECORDING:
        return frames

    def reopen() -> Iterator[Frame]:
        return url_frames(url, name, finite)[0]

    if kind is Kind.LIVE:
        return freshest(reconnecting(frames, reopen, name) if reconnect else frames, stop=stop)
    once = PlayOnce(frames, reopen, asked)
    return freshest(reconnecting(once.frames, once.reopen, name) if reconnect else frames, keep_early=True, stop=stop)
