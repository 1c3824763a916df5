"""Finding that part of a recording is lost. FFmpeg mostly goes on in silence, and the gesture would be misread."""

import math
from typing import Any

import av
from av.container import InputContainer

from handflow.video.containers import stated_seconds
from handflow.video.timing import LONGEST_PAUSE_SECONDS

_TS_PACKET_BYTES = {188, 192, 204}
_MOST_FRAMING_BYTES = {"matroska": 128, "mpegts": 4096}  # Between packets. These demuxers skip what they cannot read.
_SUSPECT_PACKETS = 4  # A sign of loss comes a little before the pause in the times.
_SHORTEST_SEGMENT_SECONDS = 0.4


class LossDetector:
    """Is shown every packet of a recording.

    A pause is no loss, since a frame rate may vary, and nor is a break in the bytes, as where recordings are joined.
    Both together are.
    """

    def __init__(self, container: InputContainer, video: av.VideoStream) -> None:
        self._form, self._index = container.format.name.partition(",")[0], video.index
        self._stated, self._size = stated_seconds(container), max(0, container.size or 0)
        self._lacks_index = {"mov": not video.frames, "matroska": not self._stated}.get(self._form, False)
        self._first, self._reached = math.inf, -math.inf  # Sound counts too, since it may outlast the picture.
        self._latest: float | None = None
        self._step = self._covered = 0.0
        self._position = self._read_to = self._widest_gap = self._suspect_packets = 0
        self._units = _TS_PACKET_BYTES  # Those that it may be made of.
        self._ends_broken = False

    def lost_before(self, packet: av.Packet[Any]) -> float:
        """In seconds."""
        tick = float(packet.time_base or 0)
        duration = (packet.duration or 0) * tick
        if (stamp := packet.dts if packet.pts is None else packet.pts) is not None:
            self._first, self._reached = min(self._first, stamp * tick), max(self._reached, stamp * tick + duration)
        if self._skips_bytes(packet) or packet.is_corrupt:
            self._suspect_packets = _SUSPECT_PACKETS
        self._ends_broken = packet.is_corrupt
        if packet.stream_index != self._index or packet.dts is None:
            return 0
        pause = self._pause_before(packet.dts * tick, duration)
        suspect, self._suspect_packets = self._suspect_packets > 0, self._suspect_packets - 1
        if self._form == "hls":  # A segment that cannot be fetched is passed over. The next starts on a key frame.
            suspect = (suspect or packet.is_keyframe) and pause > _SHORTEST_SEGMENT_SECONDS
        return pause if suspect else 0

    @property
    def near_the_end(self) -> bool:
        """Where only a decoder can tell whether the last frame of an MPEG-TS is whole."""
        framing = 0.1 * (self._read_to - self._position) + _MOST_FRAMING_BYTES["mpegts"]
        return self._form == "mpegts" and 0 < self._size < self._read_to + framing

    def is_cut_short(self) -> bool:
        """After the last packet. Most demuxers take a cut for the end of the file."""
        if self._form == "mpegts" and self._size and all((self._size - self._position) % n for n in self._units):
            return True
        if self._lacks_index and self._read_to < 0.95 * self._size - 4096:
            return True
        # Some formats state a length, and some the time of the end.
        length = self._reached - (self._first if self._form == "hls" else min(self._first, 0))
        least = 0.99 * self._stated - 0.4 if self._form in ("hls", "matroska") else 0.95 * self._stated - 0.5
        return self._ends_broken or max(length, self._covered) < least

    def _pause_before(self, seconds: float, duration: float) -> float:
        """0 unless it has room for a frame."""
        step, self._latest = duration if self._latest is None else seconds - self._latest, seconds
        usual = max(self._step, duration)
        self._step = step if 0 < step < LONGEST_PAUSE_SECONDS else usual
        self._covered += self._step
        return self._step - usual if self._step > 1.9 * usual > 0 else 0

    def _skips_bytes(self, packet: av.Packet[Any]) -> bool:
        """Far more than it has before, since padding and transparency also lie between packets."""
        if packet.pos is None or packet.pos == self._position:  # Several may share a block.
            self._read_to += packet.size
            return False
        gap = packet.pos - self._read_to if self._read_to else 0
        if self._read_to:
            self._units = {n for n in self._units if (packet.pos - self._position) % n == 0} or self._units
        self._position, self._read_to = packet.pos, max(self._read_to, packet.pos + packet.size)
        most, self._widest_gap = 3 * self._widest_gap, max(self._widest_gap, gap)
        return gap > most + _MOST_FRAMING_BYTES.get(self._form, math.inf)
