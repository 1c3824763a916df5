"""Rendered IP cameras on loopback, which send H.264 at its own pace and count the webhooks that come back."""

import json
import math
import threading
import time
from collections import Counter
from contextlib import contextmanager, suppress
from fractions import Fraction
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count, cycle, islice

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

RATE, PIECE_SECONDS, GESTURE = 15, 3, "swipe_left"
PIECE_FRAMES = RATE * PIECE_SECONDS
BITS_A_PIXEL = 0.15  # 2 Mbit/s at 720p.


def recording(size, folder):
    """Two pieces, each from a key frame: someone keeps still, and then swipes."""
    path = folder / f"room-{size[0]}x{size[1]}.mp4"
    if path.exists():
        return path
    # The model is sure of this performance, so a gesture that is lost was lost by the service.
    stage = Stage(Shot.MEDIUM, Rng(4), aspect=size[0] / size[1])
    stage.pause(0.4)
    stage.gesture(next(each for each in vocabulary("commands") if each.label == GESTURE))
    stage.pause(PIECE_SECONDS)
    frames = frames_of(stage.scene(RATE, harsh=False), View.FACING, min(360, size[1]))
    images = [cv2.resize(frame.image, size) for frame in islice(frames, PIECE_FRAMES)]
    bits, rng = round(BITS_A_PIXEL * RATE * math.prod(size)), np.random.default_rng(0)
    settings = {"preset": "veryfast", "x264-params": f"keyint={PIECE_FRAMES}:scenecut=0:bframes=0"}
    with replacing(path) as draft, av.open(draft, "w") as out:
        stream = out.add_stream(
            "libx264", RATE, settings | {"b": str(bits), "maxrate": str(bits), "bufsize": str(bits)}
        )
        stream.codec_context.width, stream.codec_context.height = size
        for image in images[:1] * PIECE_FRAMES + images:
            noise = rng.integers(0, 5, image.shape, np.uint8)  # Or it would be too easy to decode.
            out.mux(stream.encode(av.VideoFrame.from_ndarray(cv2.add(image, noise))))
        out.mux(stream.encode(None))
    return path


class Cameras(ThreadingHTTPServer):
    """In each room someone swipes once in every `period` pieces. A camera hangs up after `lasting` pieces."""

    def __init__(self, path, period, speed=1, lasting=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.path, self.period, self.speed, self.lasting = path, period, speed, lasting
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.connections, self.made, self.reported = [], Counter(), Counter()  # By camera and gesture.
        self.is_over = False  # Everyone then keeps still.

    @contextmanager
    def running(self):
        with self:
            threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
            try:
                yield self
            finally:
                self.shutdown()

    def play(self, camera, file):
        self.connections.append(camera)
        with av.open(self.path) as video, av.open(file, "w", "nut", {"flush_packets": "1"}) as out:
            stream = out.add_stream_from_template(video.streams.video[0])
            packets = [bytes(each) for each in video.demux(video=0) if each.size]
            started, numbers = time.monotonic(), count()
            turns = islice(cycle(range(self.period)), int(camera) % self.period, None)
            if self.connections.count(camera) % 2 == 0:
                # A quick stream that starts with the same picture each time would be taken for a recording.
                packets[0] = packets[PIECE_FRAMES]
            for index, turn in enumerate(islice(turns, self.lasting)):
                swipes = index > 0 and turn == 0 and not self.is_over  # The first piece is spent on opening.
                self.made[camera, GESTURE] += swipes
                for content in packets[PIECE_FRAMES:] if swipes else packets[:PIECE_FRAMES]:
                    packet, number = av.Packet(content), next(numbers)
                    packet.stream, packet.time_base, packet.pts, packet.dts = stream, Fraction(1, RATE), number, number
                    packet.is_keyframe = number % PIECE_FRAMES == 0
                    time.sleep(max(0, started + number / RATE / self.speed - time.monotonic()))
                    out.mux(packet)


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        with suppress(OSError, av.FFmpegError):
            self.server.play(self.path.strip("/"), self.wfile)

    def do_POST(self):
        event = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.reported[event["camera"], event["label"]] += 1
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_):
        pass
