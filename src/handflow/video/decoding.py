"""Video files and stream URLs become frames."""

import errno
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer

from handflow.errors import HandflowError, HungUpError
from handflow.parallel import threads
from handflow.video import containers
from handflow.video.conversion import Converter
from handflow.video.damage import LossDetector
from handflow.video.frame import Frame, check_length, check_size, too_large
from handflow.video.thinning import THINNABLE_CODECS, Thinner
from handflow.video.timing import ArrivalClock, Timeline

SHORTEST_SEEK_SECONDS = 5
# Each decoding thread holds pictures of its own, so large frames get fewer. Small ones are too quick to share out.
MOST_THREADS, MOST_THREADED_PIXELS, LEAST_THREADED_PIXELS = 8, 3840 * 2160 * 2, 320 * 240
_INDEXED_FORMATS = ("mov", "matroska", "avi")  # In the others, a seek may land past its mark.
_LIVE_SCHEMES = {"rtsp", "rtsps", "rtmp", "rtmps", "rtp", "srt", "udp"}
# These have no timestamps, though for some FFmpeg makes them up, at 25 a second.
_UNTIMED_FORMATS = {"mpjpeg", "mjpeg", "jpeg_pipe", "h264", "hevc"}


class Kind(Enum):
    RECORDING = auto()
    LIVE = auto()
    UNKNOWN = auto()  # It states no length, so it is read as live, but may turn out to be a recording.


@dataclass(frozen=True)
class Needs:
    """What the caller will do with the frames. `read_frames` explains each."""

    finite: bool = False
    start_seconds: float = 0
    spacing_seconds: float = 0
    intact: bool = False


def file_frames(path: Path, name: str, needs: Needs) -> Iterator[Frame]:
    container = containers.open_file(path, name)
    return _frames(container, container, name, needs, live=False)


def url_frames(url: str, name: str, finite: bool) -> tuple[Iterator[Frame], Kind]:
    with ExitStack() as stack:
        container = stack.enter_context(containers.open_url(url, name))
        kind = _kind(url, container)
        if finite and kind is not Kind.RECORDING:
            why = "is a live stream, which has no end" if kind is Kind.LIVE else "states no length, so it may not end"
            raise HandflowError(f"{name}: {why}; use watch")
        return _frames(container, stack.pop_all(), name, Needs(finite), live=kind is not Kind.RECORDING), kind


def _kind(url: str, container: InputContainer) -> Kind:
    form, scheme = container.format.name, containers.scheme_of(url)
    if scheme in _LIVE_SCHEMES or form == "mpjpeg":
        return Kind.LIVE
    if container.duration is not None or (form != "hls" and (container.size or 0) > 0):
        return Kind.RECORDING
    return Kind.UNKNOWN if scheme in ("http", "https") and form != "hls" else Kind.LIVE


def _frames(
    container: InputContainer, closer: AbstractContextManager[object], name: str, needs: Needs, live: bool
) -> Iterator[Frame]:
    with closer:
        stream, form = containers.video_stream(container, name), container.format.name
        if needs.finite:
            # Matroska states the time of its end, and may start late.
            late_seconds = max(0, container.start_time or 0) / av.time_base
            check_length(containers.stated_seconds(container) - late_seconds, name)
        _prepare_decoder(stream, name, live)
        converter = Converter(float(stream.sample_aspect_ratio or 1))
        arrivals = ArrivalClock(time.perf_counter()) if live and form in _UNTIMED_FORMATS else None
        timeline = Timeline(live, may_jump=form in (*containers.BROADCAST_FORMATS, "hls"))
        damaged_at = None
        try:
            if needs.start_seconds > SHORTEST_SEEK_SECONDS and form.startswith(_INDEXED_FORMATS):
                timeline.place(_seek(container, stream, needs.start_seconds))
            for picture in _pictures(container, stream, live, needs.spacing_seconds):
                if isinstance(picture, av.VideoFrame):
                    stamp = arrivals.stamp(time.perf_counter()) if arrivals else picture.time
                    if stamp is None and not live and not timeline.seconds:
                        raise HandflowError(
                            f"{name}: its frames have no timestamps; put the video in an MP4 or MKV file"
                        )
                    yield converter.frame(picture, timeline.place(stamp))
                    del picture  # So that the decoder can use its buffer for the next one.
                elif damaged_at is None and timeline.seconds + picture.seconds >= needs.start_seconds - 1:
                    damaged_at = timeline.seconds
                    if needs.intact:
                        break
        except av.FFmpegError as error:
            if error.errno == errno.EINVAL:  # It is all that a decoder says of a frame over `max_pixels`.
                raise HandflowError(f"{too_large(name)}, or is damaged at {timeline.seconds:.1f} s") from None
            fault = "broke off" if live else "is damaged or cut short"
            kind = HungUpError if live and error.errno == errno.EIO else HandflowError
            raise kind(f"{name}: {fault} at {timeline.seconds:.1f} s: {containers.cause_of(error)}") from None
        if damaged_at is not None:
            raise HandflowError(f"{name}: is damaged or cut short at {damaged_at:.1f} s, so part of it is missing")


def _prepare_decoder(stream: av.VideoStream, name: str, live: bool) -> None:
    decoder = stream.codec_context
    if decoder is None:
        raise HandflowError(f"{name}: its video is in a format that cannot be decoded; convert it to H.264")
    check_size(decoder.width, decoder.height, name)
    decoder.options = dict(containers.DECODER_OPTIONS)
    pixels = decoder.width * decoder.height
    shared = pixels > LEAST_THREADED_PIXELS and threads() > 1
    # With more threads than cores, a file's next frames are decoded while the caller works on this one.
    most = min(threads(), MOST_THREADS) if live else MOST_THREADS
    decoder.thread_count = max(1, min(most, MOST_THREADED_PIXELS // pixels)) if shared else 1
    decoder.thread_type = "SLICE" if live else "AUTO"  # A thread for each frame would delay a live one.


def _seek(container: InputContainer, stream: av.VideoStream, seconds: float) -> float | None:
    """Goes to a key frame before `seconds`, and gives the time of the video's first frame."""
    first = next(container.decode(stream), None)
    origin = first.time if first else None
    container.seek(int(((origin or 0) + seconds - 1) * av.time_base))
    return origin


@dataclass(frozen=True)
class _Loss:
    seconds: float = 0  # 0 if frames are garbled, or it is unknown how many are gone.


def _pictures(
    container: InputContainer, stream: av.VideoStream, live: bool, spacing_seconds: float
) -> Iterator[av.VideoFrame | _Loss]:
    """Decoding picks up again after damage, which in a live stream is no error."""
    thins = spacing_seconds and stream.codec_context.name in THINNABLE_CODECS
    thinner = Thinner(stream, spacing_seconds) if thins else None
    detector = None if live else LossDetector(container, stream)
    begun = container.format.name not in containers.BROADCAST_FORMATS  # These may start between key frames.
    for packet in _packets(container, stream):
        if detector and packet.size and (lost := detector.lost_before(packet)):
            yield _Loss(lost)
        if packet.stream_index != stream.index:
            continue
        try:
            insist = bool(detector and detector.near_the_end)
            pictures = thinner.decode(packet, insist) if thinner else stream.decode(packet)
            garbled = any(picture.is_corrupt for picture in pictures)
        except av.InvalidDataError:
            pictures, garbled = [], True
        if detector and garbled and begun:
            yield _Loss()
        begun |= bool(pictures) and not garbled
        while pictures:
            yield pictures.pop(0)
    if detector and detector.is_cut_short():
        yield _Loss()


def _packets(container: InputContainer, stream: av.VideoStream) -> Iterator[av.Packet[Any]]:
    """The only empty one is the last, since that ends a decoder's work."""
    last: av.Packet[Any] = av.Packet()
    assert stream.time_base
    last.stream, last.time_base = stream, stream.time_base
    try:
        with suppress(IndexError):  # PyAV may trip, at the end, over a stream that began along the way.
            yield from (packet for packet in container.demux() if packet.size)
    except av.FFmpegError:
        yield last
        raise
    yield last
