"""Frames that the caller would ignore need not be decoded."""

import math
from collections import deque
from typing import Any

import av

MOST_PENDING = 32  # More than H.264's reordering and the decoder's threads can hold back together.
# In HEVC, a higher temporal layer may refer to a frame that FFmpeg counts as unreferenced.
THINNABLE_CODECS = {"h264"}


class Thinner:
    """Decodes for a caller who ignores each frame that comes within `spacing_seconds` of the last one that it used.

    The caller still gets every frame that it uses, pixel for pixel: only those that no other refers to are left out.
    """

    def __init__(self, stream: av.VideoStream, spacing_seconds: float) -> None:
        self._stream, self._spacing_seconds = stream, spacing_seconds
        self._used = self._shown = math.inf
        self._pending: deque[float] = deque(maxlen=MOST_PENDING)  # The times of the latest packets.

    def decode(self, packet: av.Packet[Any], insist: bool = False) -> list[av.VideoFrame]:
        ignored = packet.pts is not None and self._will_be_ignored(float(packet.pts * packet.time_base))
        self._stream.codec_context.skip_frame = "NONREF" if ignored and not insist else "DEFAULT"
        pictures = self._stream.decode(packet)
        for seconds in (picture.time for picture in pictures if picture.time is not None):
            if seconds < self._shown < math.inf:  # The clock has restarted, and the caller's times are no longer these.
                self._spacing_seconds = 0
            self._used, self._shown = self._used_after(self._used, seconds), seconds
        return pictures

    def _will_be_ignored(self, seconds: float) -> bool:
        """Packets come out of order, but an unreferenced one comes after all that are shown before it."""
        used = self._used
        for earlier in sorted(each for each in self._pending if self._shown < each < seconds):
            used = self._used_after(used, earlier)
        self._pending.append(seconds)
        return self._used_after(used, seconds) != seconds

    def _used_after(self, used: float, seconds: float) -> float:
        return used if 0 <= seconds - used < self._spacing_seconds else seconds
