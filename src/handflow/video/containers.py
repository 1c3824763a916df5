"""Opening video files and stream URLs with PyAV."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.stream import Disposition

from handflow.errors import HandflowError
from handflow.video.frame import MOST_PIXELS

TIMEOUT_SECONDS = 10
DECODER_OPTIONS = {"max_pixels": str(MOST_PIXELS)}
# Formats that hold their video themselves. Playlists, scripts and name patterns would open other files and URLs.
_FILE_FORMATS = (
    "apng,asf,avi,dhav,dv,flv,gif,h264,hevc,ivf,jpeg_pipe,live_flv,m4v,matroska,mjpeg,mov,mpeg,mpegts,mpegvideo,mpjpeg,"
    "mxf,nut,ogg,rm,wtv,yuv4mpegpipe"
)
_NETWORK_PROTOCOLS = "crypto,data,http,httpproxy,https,rtmp,rtmps,rtp,srt,srtp,tcp,tls,udp"
# A recording in these may begin at any byte, and its clock may start again.
BROADCAST_FORMATS = {"mpeg", "mpegts"}
_PICTURE_CODECS = {"mjpeg", "png"}  # Beside another video, these are a cover that has lost its mark.
# PyAV 18 fails on a title that is not UTF-8, unless it is told this. PyAV 19 does neither.
_LENIENCY: dict[str, Any] = {"metadata_errors": "ignore"} if av.__version__.startswith("18.") else {}


def open_file(path: Path, name: str) -> InputContainer:
    if path.is_file() and path.stat().st_size == 0:
        raise HandflowError(f"{name}: the file is empty")
    options = {"protocol_whitelist": "file", "format_whitelist": _FILE_FORMATS} | DECODER_OPTIONS
    try:
        # The prefix keeps a colon in the name from being read as a protocol.
        container: InputContainer = av.open(f"file:{path}", "r", options=options, **_LENIENCY)
    except OSError as error:
        raise HandflowError(f"{name}: cannot be read: {error.strerror}") from error
    except av.FFmpegError as error:
        raise HandflowError(f"{name}: is not a video, or was cut short before its index") from error
    return container


@contextmanager
def open_url(url: str, name: str) -> Iterator[InputContainer]:
    from handflow.video.tls import distrust, verified  # Here, so that a file does not wait for `ssl`.

    if scheme_of(url) == "file":
        raise HandflowError(f"{name}: give a file by its path")
    options = DECODER_OPTIONS | {
        "protocol_whitelist": _NETWORK_PROTOCOLS,
        "rtsp_flags": "prefer_tcp",  # Over UDP, lost packets smear the picture, which looks like motion.
        "http_persistent": "0",  # With it, FFmpeg 9.1 aborts the process if a playlist's last segment is missing.
    }
    with verified(url, name, TIMEOUT_SECONDS) as (address, tls_options):
        try:
            container = av.open(address, "r", options=options | tls_options, timeout=TIMEOUT_SECONDS, **_LENIENCY)
        except av.error.ProtocolNotFoundError:
            raise HandflowError(f"{name}: PyAV cannot open {scheme_of(url)} URLs; use RTSP, RTMP or HTTP") from None
        except av.FFmpegError as error:
            refusal = distrust(address, TIMEOUT_SECONDS) if error.errno == errno.EIO else None
            # The error itself holds the password.
            raise HandflowError(f"{name}: cannot be opened: {refusal or cause_of(error)}") from None
        with container:
            yield container


def scheme_of(url: str) -> str:
    return url.partition(":")[0].lower()


def cause_of(error: av.FFmpegError) -> str:
    return f"no answer in {TIMEOUT_SECONDS} s" if isinstance(error, av.error.ExitError) else str(error.strerror)


def video_stream(container: InputContainer, name: str) -> av.VideoStream:
    """The one that a player would show, and not a cover or a thumbnail."""
    streams = [each for each in container.streams.video if not each.disposition & Disposition.attached_pic]
    if not streams:
        raise HandflowError(f"{name}: has no video" + (", only audio" if container.streams.audio else ""))

    def merit(stream: av.VideoStream) -> tuple[bool, ...]:
        decoder, marks = stream.codec_context, stream.disposition
        if not (decoder and decoder.width):
            return ()
        still = stream.frames == 1 or marks & (Disposition.timed_thumbnails | Disposition.still_image)
        return not still, decoder.name not in _PICTURE_CODECS, bool(marks & Disposition.default)

    return max(streams, key=merit)


def stated_rate(path: Path) -> float:
    """Only for label files that count frames. The datasets that have them are recorded at a constant rate."""
    with open_file(path, str(path)) as container:
        return float(video_stream(container, str(path)).average_rate or 30)


def stated_seconds(container: InputContainer) -> float:
    """0 where it is unknown, or is only FFmpeg's guess from the first and last timestamps."""
    return 0 if container.format.name in BROADCAST_FORMATS else (container.duration or 0) / av.time_base
