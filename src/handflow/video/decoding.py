"""Video files and stream URLs, through PyAV."""

import errno
import time
from collections.abc import Iterator
from pathlib import Path

import av
from av.container import InputContainer
from av.stream import Disposition

from handflow.errors import HandflowError
from handflow.parallel import threads
from handflow.video.conversion import Converter
from handflow.video.frame import BREAK_SECONDS, MOST_PIXELS, Frame, check_length, check_size, too_large
from handflow.video.thinning import THINNABLE_CODECS, Thinner

TIMEOUT_SECONDS = 10
SHORTEST_SEEK_SECONDS = 5
# Each decoding thread holds pictures of its own, so large frames get fewer. Small ones are too quick to share out.
MOST_THREADS, MOST_THREADED_PIXELS, LEAST_THREADED_PIXELS = 8, 3840 * 2160 * 2, 320 * 240
# Formats that hold their video themselves. Playlists, scripts and name patterns would open other files and URLs.
_FILE_FORMATS = (
    "apng,asf,avi,dhav,dv,flv,gif,h264,hevc,ivf,jpeg_pipe,live_flv,m4v,matroska,mjpeg,mov,mpeg,mpegts,mpegvideo,mpjpeg,"
    "mxf,nut,ogg,rm,wtv,yuv4mpegpipe"
)
_NETWORK_PROTOCOLS = "crypto,data,http,httpproxy,https,rtmp,rtmps,rtp,srt,srtp,tcp,tls,udp"
_INDEXED_FORMATS = ("mov", "matroska", "avi")  # In the others, a seek may land past its mark.
_LIVE_SCHEMES = {"rtsp", "rtsps", "rtmp", "rtmps", "rtp", "srt", "udp"}
# FFmpeg numbers the frames of these webcam streams as if there were 25 a second.
_UNTIMED_FORMATS = {"mpjpeg", "mjpeg", "jpeg_pipe"}
_DECODER_OPTIONS = {"max_pixels": str(MOST_PIXELS)}


def file_frames(path: Path, name: str, finite: bool, start_seconds: float, spacing_seconds: float) -> Iterator[Frame]:
    container = _open_file(path, name)
    return _frames(container, name, finite, live=False, start_seconds=start_seconds, spacing_seconds=spacing_seconds)


def stated_rate(path: Path) -> float:
    """Only for label files that count frames. The datasets that have them are recorded at a constant rate."""
    with _open_file(path, str(path)) as container:
        return float(_video_stream(container, str(path)).average_rate or 30)


def _open_file(path: Path, name: str) -> InputContainer:
    if path.is_file() and path.stat().st_size == 0:
        raise HandflowError(f"{name}: the file is empty")
    options = {"protocol_whitelist": "file", "format_whitelist": _FILE_FORMATS} | _DECODER_OPTIONS
    try:
        # The prefix keeps a colon in the name from being read as a protocol.
        return av.open(f"file:{path}", options=options, metadata_errors="ignore")
    except OSError as error:
        raise HandflowError(f"{name}: cannot be read: {error.strerror}") from error
    except av.FFmpegError as error:
        raise HandflowError(f"{name}: is not a video, or was cut short before its index") from error


def url_frames(url: str, name: str, finite: bool) -> tuple[Iterator[Frame], bool]:
    """With whether the stream is live."""
    scheme = url.partition(":")[0].lower()
    if scheme == "file":
        raise HandflowError(f"{name}: give a file by its path")
    # Over UDP, lost packets smear the picture, which looks like motion.
    options = {"protocol_whitelist": _NETWORK_PROTOCOLS, "rtsp_flags": "prefer_tcp"} | _DECODER_OPTIONS | _tls_options()
    try:
        container = av.open(url, options=options, timeout=TIMEOUT_SECONDS, metadata_errors="ignore")
    except av.FFmpegError as error:
        distrusted = scheme in ("https", "rtsps", "rtmps") and error.errno == errno.EIO
        hint = "; if its certificate is self-signed, name that file in SSL_CERT_FILE" * distrusted
        raise HandflowError(f"{name}: cannot be opened: {_cause(error)}{hint}") from None  # It holds the password.
    form = container.format.name
    endless = container.duration is None and (form == "hls" or (container.size or 0) <= 0)
    live = scheme in _LIVE_SCHEMES or form in _UNTIMED_FORMATS or endless
    if live and finite:
        container.close()
        raise HandflowError(f"{name}: is a live stream, which has no end; use watch")
    return _frames(container, name, finite, live), live


def _tls_options() -> dict[str, str]:
    """Left to itself, FFmpeg would send a camera's password to whoever answers."""
    import ssl

    authorities = ssl.get_default_verify_paths().cafile
    return {"tls_verify": "1"} | ({"ca_file": authorities} if authorities else {})


def _cause(error: av.FFmpegError) -> str:
    return f"no answer in {TIMEOUT_SECONDS} s" if isinstance(error, av.error.ExitError) else str(error.strerror)


def _frames(
    container: InputContainer, name: str, finite: bool, live: bool, start_seconds: float = 0, spacing_seconds: float = 0
) -> Iterator[Frame]:
    with container:
        stream = _video_stream(container, name)
        if finite:
            check_length(_stated_seconds(container), name)
        _prepare_decoder(stream, name, live)
        converter = Converter(float(stream.sample_aspect_ratio or 1))
        by_arrival = live and container.format.name in _UNTIMED_FORMATS
        origin, seconds = None, 0.0
        try:
            if start_seconds > SHORTEST_SEEK_SECONDS and container.format.name.startswith(_INDEXED_FORMATS):
                origin = _seek(container, stream, start_seconds)
            for picture in _pictures(container, stream, name, live, spacing_seconds):
                stamp = time.perf_counter() if by_arrival else picture.time
                if stamp is None:
                    raise HandflowError(f"{name}: its frames have no timestamps; put the video in an MP4 or MKV file")
                if origin is None:
                    origin = stamp
                elif stamp - origin < seconds - 1:  # Joined recordings and restarted cameras start their clock again.
                    origin = stamp - seconds - (BREAK_SECONDS if live else 0)
                seconds = max(seconds, stamp - origin)
                yield converter.frame(picture, seconds)
                del picture  # So that the decoder can use its buffer for the next one.
        except av.FFmpegError as error:
            if error.errno == errno.EINVAL:  # It is all that a decoder says of a frame over `max_pixels`.
                raise HandflowError(f"{too_large(name)}, or is damaged at {seconds:.1f} s") from None
            fault = "broke off" if live else "is damaged or cut short"
            raise HandflowError(f"{name}: {fault} at {seconds:.1f} s: {_cause(error)}") from None


def _prepare_decoder(stream: av.VideoStream, name: str, live: bool) -> None:
    decoder = stream.codec_context
    if decoder is None:
        raise HandflowError(f"{name}: its video is in a format that cannot be decoded; convert it to H.264")
    check_size(decoder.width, decoder.height, name)
    decoder.options = dict(_DECODER_OPTIONS)
    pixels = decoder.width * decoder.height
    shared = pixels > LEAST_THREADED_PIXELS and threads() > 1
    # With more threads than cores, a file's next frames are decoded while the caller works on this one.
    most = min(threads(), MOST_THREADS) if live else MOST_THREADS
    decoder.thread_count = max(1, min(most, MOST_THREADED_PIXELS // pixels)) if shared else 1
    decoder.thread_type = "SLICE" if live else "AUTO"  # A thread for each frame would delay a live one.


def _stated_seconds(container: InputContainer) -> float:
    return (container.duration or 0) / av.time_base


def _seek(container: InputContainer, stream: av.VideoStream, seconds: float) -> float | None:
    """Goes to a key frame before `seconds`, and gives the time of the video's first frame."""
    first = next(container.decode(stream), None)
    origin = first.time if first else None
    container.seek(int(((origin or 0) + seconds - 1) * av.time_base))
    return origin


def _video_stream(container: InputContainer, name: str) -> av.VideoStream:
    for stream in container.streams.video:
        if not stream.disposition & Disposition.attached_pic:
            return stream
    raise HandflowError(f"{name}: has no video" + (", only audio" if container.streams.audio else ""))


def _pictures(
    container: InputContainer, stream: av.VideoStream, name: str, live: bool, spacing_seconds: float
) -> Iterator[av.VideoFrame]:
    """Damage to a live stream is no error: decoding picks up again at the next good packet."""
    thins = spacing_seconds and stream.codec_context.name in THINNABLE_CODECS
    decoder = Thinner(stream, spacing_seconds) if thins else stream
    reached, ends_broken = 0.0, False
    for packet in container.demux():
        if packet.size:
            ends_broken = packet.is_corrupt
            end = (packet.pts or packet.dts or 0) + (packet.duration or 0)
            reached = max(reached, end * float(packet.time_base or 0))
        if packet.stream.index == stream.index:
            try:
                yield from decoder.decode(packet)
            except av.InvalidDataError:
                if not live:
                    raise
    # Most demuxers take a cut for the end of the file. Sound counts too, since it may outlast the picture.
    if not live and (ends_broken or reached < 0.95 * _stated_seconds(container) - 0.5):
        raise HandflowError(f"{name}: is cut short at {reached:.1f} s")
