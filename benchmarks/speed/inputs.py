"""The benchmark's video. A short rendered piece is encoded once at each size, and the rest copy its packets."""

import math
import tempfile
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import islice
from pathlib import Path

import av
import cv2
import numpy as np

from handflow.files import replacing
from handflow.simulate.camera import Shot
from handflow.simulate.clips import frames_of
from handflow.simulate.gestures import vocabulary
from handflow.simulate.rng import Rng
from handflow.simulate.scenes import Stage
from handflow.terms import View
from speed.clock import command

RATE, PIECE_SECONDS = 30, 3
BITS_A_PIXEL = 0.1  # 2.8 Mbit/s at 720p, like a webcam's recording.
GESTURES = ("circle_cw", "swipe_left", "wave")
SIZES = {"240p": (426, 240), "720p": (1280, 720), "1080p": (1920, 1080), "4K": (3840, 2160)}


@cache
def performance(label):
    """Someone moves almost all the time, so there is little still video to skip."""
    stage = Stage(Shot.MEDIUM, Rng(6), aspect=16 / 9)
    stage.pause(0.2)
    stage.gesture(next(gesture for gesture in vocabulary("commands") if gesture.label == label))
    stage.pause(PIECE_SECONDS)
    frames = frames_of(stage.scene(RATE, harsh=False), View.FACING, 360)
    return [frame.image for frame in islice(frames, RATE * PIECE_SECONDS)]


def pictures(size, label=GESTURES[0]):
    """With sensor noise, without which they would be too easy to decode."""
    noise = np.random.default_rng(0).integers(0, 5, (size[1] + RATE * PIECE_SECONDS, size[0], 3), np.uint8)
    for index, image in enumerate(performance(label)):
        yield cv2.add(cv2.resize(image, size), noise[index : index + size[1]])


@dataclass
class Inputs:
    work: Path  # Video is kept here for the next run.
    scratch: Path  # Models and outputs go here, and are not.
    quick: bool = False
    peer: str | None = None
    footage: tuple[Path, ...] = ()
    screenshot: Path | None = None

    def sizes(self, *choices):
        """A quick run takes only the first."""
        return choices[:1] if self.quick else choices

    def folder(self):
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def video(self, size, seconds=PIECE_SECONDS):
        return self._copy(self._piece(size, GESTURES[0]), self.work / f"{size}-{seconds}s.mp4", seconds)

    def dataset(self, clips):
        """Class folders of clips at 240p, and the clips. No two have the same bytes, so no cache can help."""
        folder, labels = self.work / f"{clips}-clips", [GESTURES[index % len(GESTURES)] for index in range(clips)]
        return folder, [
            self._copy(self._piece("240p", label), folder / label / f"{index}.mp4", PIECE_SECONDS)
            for index, label in enumerate(labels)
        ]

    @cached_property
    def appearance_model(self):
        """Briefly trained, since a frame costs the same whatever the weights. It downloads the default backbone."""
        out = self.scratch / "appearance.handflow"
        command("train", self.dataset(len(GESTURES))[0], "--out", out, "--appearance", "--steps", 20)()
        return out

    def _piece(self, size, label):
        path = self.work / "pieces" / f"{label}-{size}.mp4"
        if not path.exists():
            with replacing(path) as draft, av.open(draft, "w") as out:
                stream = out.add_stream("libx264", RATE, {"preset": "superfast", "g": str(RATE)})
                stream.codec_context.width, stream.codec_context.height = SIZES[size]
                stream.bit_rate = round(BITS_A_PIXEL * RATE * math.prod(SIZES[size]))
                for image in pictures(SIZES[size], label):
                    out.mux(stream.encode(av.VideoFrame.from_ndarray(image, "rgb24")))
                out.mux(stream.encode(None))
        return path

    def _copy(self, piece, path, seconds):
        """The piece in a loop, cut at a key frame."""
        if path.exists():
            return path
        with replacing(path) as draft, av.open(draft, "w") as out, av.open(piece) as video:
            out.metadata["title"] = path.stem
            stream = out.add_stream_from_template(video.streams.video[0])
            for start in range(0, seconds, PIECE_SECONDS):
                video.seek(0)
                for packet in islice(video.demux(video=0), RATE * min(PIECE_SECONDS, seconds - start)):
                    shift = round(start / packet.time_base)
                    packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, stream
                    out.mux(packet)
        return path
