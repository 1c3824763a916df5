"""What the page shows of a take."""

import io
import math
from pathlib import Path

import PIL.Image

from handflow.datasets.clips import Clip
from handflow.errors import HandflowError
from handflow.evaluation.previews import animation, small_frames, template_picture
from handflow.terms import TemplateKind
from handflow.video.sources import read_frames


def film(take: Path) -> bytes:
    """All of it, as WebP."""
    return animation(small_frames(Clip(take, ""), math.inf))


def template(take: Path) -> bytes:
    """As WebP."""
    return template_picture(small_frames(Clip(take, ""), math.inf), TemplateKind.OFMT)


def length_seconds(take: Path) -> float:
    """To its last frame. A header may not say, or be wrong."""
    return max(frame.seconds for frame in Clip(take, "").frames())


def still(take: Path, seconds: float) -> bytes:
    """As JPEG."""
    for frame in read_frames(take, start_seconds=seconds):
        if frame.seconds >= seconds:
            PIL.Image.fromarray(frame.image).save(picture := io.BytesIO(), "JPEG")
            return picture.getvalue()
    raise HandflowError(f"The take ends before {seconds:g} s.")
