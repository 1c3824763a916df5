"""A labelled clip."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from handflow.errors import HandflowError
from handflow.terms import FOLDER_FPS
from handflow.video.frame import Frame
from handflow.video.sources import read_frames


@dataclass(frozen=True)
class Clip:
    path: Path  # A video file, or a folder of frames.
    label: str
    start: float = 0.0  # In seconds.
    end: float = math.inf

    def frames(self, folder_fps: float = FOLDER_FPS) -> Iterator[Frame]:
        begun = False
        for frame in read_frames(self.path, folder_fps):
            if frame.seconds > self.end:
                break
            if frame.seconds >= self.start:
                begun = True
                yield frame
        if not begun:
            raise HandflowError(f"{self.path}: has no frames from {self.start:g} s to {self.end:g} s")
