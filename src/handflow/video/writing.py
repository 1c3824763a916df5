"""Writing video and pictures."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import cv2

from handflow.arrays import Image
from handflow.errors import HandflowError
from handflow.files import SIGNATURE, replacing

VIDEO_SUFFIXES = (".mp4", ".mov", ".mkv")
_PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".bmp", ".tif", ".tiff")  # These take both colour and grey.
_TICK = Fraction(1, 3000)


@contextmanager
def video_writer(path: Path, signed: bool = False) -> Iterator[Callable[[Image, float], None]]:
    """Gives a function that takes an RGB frame and its time. The frames so far are kept even if the block fails,
    because a recording from a camera always ends that way. A later run may replace a `signed` video."""
    if path.suffix.lower() not in VIDEO_SUFFIXES:
        raise HandflowError(f"{path}: the name of a video must end in one of {', '.join(VIDEO_SUFFIXES)}")
    last_tick, interruption = -1, None

    def write(image: Image, seconds: float) -> None:
        nonlocal last_tick
        if last_tick < 0:
            encoder.height, encoder.width = (side + side % 2 for side in image.shape[:2])
        picture = av.VideoFrame.from_ndarray(image, "rgb24")
        picture.pts = last_tick = max(last_tick + 1, round(seconds / _TICK))
        picture.time_base = _TICK
        container.mux(stream.encode(picture))

    with replacing(path) as draft, av.open(f"file:{draft}", "w") as container:
        if signed:
            container.metadata["comment"] = SIGNATURE
        stream = container.add_stream("libx264", 30, {"preset": "veryfast", "crf": "21"})
        encoder = stream.codec_context
        encoder.pix_fmt, encoder.time_base = "yuv420p", _TICK
        encoder.thread_count = 1  # The same bytes on any number of cores.
        try:
            yield write
        except (KeyboardInterrupt, GeneratorExit, HandflowError) as error:
            if last_tick < 0:
                raise
            interruption = error
        container.mux(stream.encode(None))
    if interruption:
        raise interruption


def write_picture(path: Path, image: Image) -> None:
    """`image` is RGB or grey."""
    if path.suffix.lower() not in _PICTURE_SUFFIXES:
        raise HandflowError(f"{path}: the name of a picture must end in one of {', '.join(_PICTURE_SUFFIXES)}")
    _, encoded = cv2.imencode(path.suffix, image if image.ndim == 2 else image[..., ::-1])
    with replacing(path) as draft:
        draft.write_bytes(encoded.tobytes() + SIGNATURE.encode())  # Readers stop at the picture's end.
