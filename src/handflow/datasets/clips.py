"""A labelled clip, whatever layout it came from."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from handflow.errors import HandflowError
from handflow.terms import FOLDER_FPS, Split
from handflow.video.folders import is_picture, read_picture
from handflow.video.frame import Frame
from handflow.video.sources import read_frames

IGNORE = "ignore"  # The label of a span in which any answer is accepted.


@dataclass(frozen=True, slots=True)
class Clip:
    path: Path  # A video file, a folder of frames, or a photo.
    label: str
    start: float = 0.0  # In seconds.
    end: float = math.inf
    group: str = ""  # The person or scene.
    split: Split | None = None
    fps: float = FOLDER_FPS  # Of a folder of frames.

    def __str__(self) -> str:
        return f"{self.path}, {self.start:.1f} s to {self.end:.1f} s" if self.is_span else str(self.path)

    @property
    def is_span(self) -> bool:
        """Whether it is only a part of its video."""
        return self.start > 0 or self.end < math.inf

    @property
    def is_photo(self) -> bool:
        return is_picture(self.path)

    def frames(self) -> Iterator[Frame]:
        if self.is_photo:
            yield Frame(0, read_picture(self.path).view)
            return
        count = 0
        for frame in read_frames(self.path, self.fps, start_seconds=self.start, intact=True):
            if frame.seconds > self.end:
                break
            if frame.seconds >= self.start:
                count += 1
                yield frame
        if count < 2:
            raise HandflowError(f"{self.path}: has no motion to see from {self.start:g} s to {self.end:g} s")
