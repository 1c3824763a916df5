"""Small pictures of a clip, for a web page."""

from functools import partial

import cv2
import numpy as np

from handflow.arrays import Image
from handflow.datasets.clips import Clip
from handflow.motion.templates import motion_template
from handflow.terms import TemplateKind
from handflow.video.frame import Frame

PREVIEW_SIDE, PREVIEW_FPS, PREVIEW_SECONDS = 200, 12, 12
MOST_PREVIEW_FRAMES = 360
_PICTURE_QUALITY = (cv2.IMWRITE_WEBP_QUALITY, 80)


def small_frames(clip: Clip, most_seconds: float = PREVIEW_SECONDS) -> list[Frame]:
    """A long clip gets a lower frame rate."""
    frames: list[Frame] = []
    spacing = 0.9 / PREVIEW_FPS
    for frame in clip.frames():
        if frames and frame.seconds - frames[0].seconds > most_seconds and len(frames) > 1:
            break
        if len(frames) > MOST_PREVIEW_FRAMES:
            frames, spacing = frames[::2], 2 * spacing
        if not frames or frame.seconds - frames[-1].seconds > spacing:
            shape = frames[0].image.shape if frames else frame.image.shape
            size = [max(16, round(side * PREVIEW_SIDE / max(shape))) for side in shape[1::-1]]
            frames.append(
                Frame(frame.seconds, partial(np.asarray, cv2.resize(frame.image, size, interpolation=cv2.INTER_AREA)))
            )
    return frames if len(frames) > 1 else [*frames, Frame(frames[0].seconds + 1, lambda: frames[0].image)]


def animation(frames: list[Frame]) -> bytes:
    """As WebP, which a browser plays whatever the clip's own format was."""
    film = cv2.Animation()
    film.frames = [cv2.cvtColor(frame.image, cv2.COLOR_RGB2BGR) for frame in frames]
    film.durations = [*(np.diff([frame.seconds for frame in frames]) * 1000).astype(int).tolist(), 500]
    return cv2.imencodeanimation(".webp", film, [cv2.IMWRITE_WEBP_QUALITY, 55])[1].tobytes()


def template_picture(frames: list[Frame], kind: TemplateKind) -> bytes:
    """As WebP."""
    picture: Image = motion_template(frames, kind)
    _, encoded = cv2.imencode(".webp", picture if picture.ndim == 2 else picture[..., ::-1], _PICTURE_QUALITY)
    return encoded.tobytes()
