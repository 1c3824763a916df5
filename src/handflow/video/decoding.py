"""Video files and stream URLs, through PyAV."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from av.video.reformatter import VideoReformatter

from handflow.arrays import Image
from handflow.errors import HandflowError
from handflow.video.frame import Frame, fitted_size

TIMEOUT_SECONDS = 10
SHORTEST_SEEK_SECONDS = 5
_INDEXED_FORMATS = ("mov", "matroska", "avi")  # In the others, a seek may land past its mark.
_LIVE_SCHEMES = {"rtsp", "rtsps", "rtmp", "rtmps", "rtp", "srt", "udp"}
# FFmpeg numbers the frames of these webcam streams as if there were 25 a second.
_UNTIMED_FORMATS = {"mpjpeg", "mjpeg", "jpeg_pipe"}


def file_frames(path: Path, name: str, start_seconds: float) -> Iterator[Frame]:
    return _frames(_open_file(path, name), name, by_arrival=False, whole=True, start_seconds=start_seconds)


def stated_rate(path: Path) -> float:
    """Only for label files that count frames. The datasets that have them are recorded at a constant rate."""
    with _open_file(path, str(path)) as container:
        return float(_video_stream(container, str(path)).average_rate or 30)


def _open_file(path: Path, name: str) -> InputContainer:
    if path.is_file() and path.stat().st_size == 0:
        raise HandflowError(f"{name}: the file is empty")
    try:
        # The prefix keeps a colon in the name from being read as a protocol; the list keeps a playlist off the network.
        return av.open(f"file:{path}", options={"protocol_whitelist": "file"}, metadata_errors="ignore")
    except OSError as error:
        raise HandflowError(f"{name}: cannot be read: {error.strerror}") from error
    except av.FFmpegError as error:
        raise HandflowError(f"{name}: is not a video, or was cut short before its index") from error


def url_frames(url: str, name: str, finite: bool) -> tuple[Iterator[Frame], bool]:
    """With whether the stream is live."""
    try:
        container = av.open(url, timeout=TIMEOUT_SECONDS, metadata_errors="ignore")
    except av.FFmpegError as error:
        raise HandflowError(f"{name}: cannot be opened: {_cause(error)}") from None  # The error holds the password.
    by_arrival = container.format.name in _UNTIMED_FORMATS
    live = by_arrival or urlsplit(url).scheme in _LIVE_SCHEMES
    if live and finite:
        container.close()
        raise HandflowError(f"{name}: is a live stream, which has no end; use watch")
    return _frames(container, name, by_arrival, whole=container.duration is not None and not live), live


def _cause(error: av.FFmpegError) -> str:
    return f"no answer in {TIMEOUT_SECONDS} s" if isinstance(error, av.error.ExitError) else str(error.strerror)


def _frames(
    container: InputContainer, name: str, by_arrival: bool, whole: bool, start_seconds: float = 0
) -> Iterator[Frame]:
    with container:
        stream = _video_stream(container, name)
        pixel_aspect, reformatter = float(stream.sample_aspect_ratio or 1), VideoReformatter()
        origin, seconds = None, 0.0
        try:
            if start_seconds > SHORTEST_SEEK_SECONDS and container.format.name.startswith(_INDEXED_FORMATS):
                origin = _seek(container, stream, start_seconds)
            for picture in _pictures(container, stream, name, whole):
                stamp = time.monotonic() if by_arrival else picture.time
                if stamp is None:
                    raise HandflowError(f"{name}: its frames have no timestamps; put the video in an MP4 or MKV file")
                if origin is None or stamp - origin < seconds - 1:  # Joined recordings start their clock again.
                    origin = stamp - seconds
                seconds = max(seconds, stamp - origin)
                yield Frame(seconds, partial(_upright, picture, pixel_aspect, reformatter))
                del picture  # So that the decoder can use its buffer for the next one.
        except av.FFmpegError as error:
            fault = "is damaged or cut short" if whole else "broke off"
            raise HandflowError(f"{name}: {fault} at {seconds:.1f} s: {_cause(error)}") from None


def _seek(container: InputContainer, stream: av.VideoStream, seconds: float) -> float | None:
    """Goes to a key frame before `seconds`, and gives the time of the video's first frame."""
    first = next(container.decode(stream), None)
    origin = first.time if first else None
    container.seek(int(((origin or 0) + seconds - 1) * av.time_base))
    return origin


def _video_stream(container: InputContainer, name: str) -> av.VideoStream:
    if container.format.name == "tty":  # FFmpeg will play a text file.
        raise HandflowError(f"{name}: is text, not a video")
    for stream in container.streams.video:
        if not stream.disposition & Disposition.attached_pic:
            return stream
    raise HandflowError(f"{name}: has no video" + (", only audio" if container.streams.audio else ""))


def _pictures(container: InputContainer, stream: av.VideoStream, name: str, whole: bool) -> Iterator[av.VideoFrame]:
    """With `whole`, damage is an error; otherwise decoding picks up again at the next good packet."""
    reached, ends_broken = 0.0, False
    for packet in container.demux():
        if packet.size:
            ends_broken = packet.is_corrupt
            reached = max(
                reached, float(((packet.pts or packet.dts or 0) + (packet.duration or 0)) * (packet.time_base or 0))
            )
        if packet.stream.index == stream.index:
            try:
                yield from stream.decode(packet)
            except av.InvalidDataError:
                if whole:
                    raise
    # Most demuxers take a cut for the end of the file. Sound counts too, since it may outlast the picture.
    promised = (container.duration or 0) / av.time_base
    if whole and (ends_broken or reached < 0.95 * promised - 0.5):
        raise HandflowError(f"{name}: is cut short at {reached:.1f} s")


def _upright(picture: av.VideoFrame, pixel_aspect: float, reformatter: VideoReformatter) -> Image:
    width, height = fitted_size(picture.width * pixel_aspect, picture.height)
    image = reformatter.reformat(picture, width, height, "rgb24", interpolation="AREA", threads=1).to_ndarray()
    return np.ascontiguousarray(np.rot90(image, round(picture.rotation / 90)))
