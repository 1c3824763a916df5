"""Cameras and actions, against a server of the benchmark's own on loopback."""

import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import cycle, islice

import cv2
import numpy as np

from speed import baselines
from speed.clock import Row, command, compared, once, program
from speed.inputs import GESTURES, RATE, SIZES, pictures
from speed.running import COMMAND

_READ_STREAMS = """
import contextlib, sys, threading
def read(url):
    with contextlib.suppress(av.FFmpegError), av.open(url) as video:
        for frame in video.decode(video=0):
            pass
for url in sys.argv[1:]:
    threading.Thread(target=read, args=(url,)).start()
"""


def jpegs_of(size):
    return [
        cv2.imencode(".jpg", image[..., ::-1], (cv2.IMWRITE_JPEG_QUALITY, 80))[1].tobytes() for image in pictures(size)
    ]


@contextmanager
def serving(jpegs=(), seconds=0):
    """GET gives a webcam's MJPEG stream, in real time, and POST is a webhook. It yields its URL and the posts."""
    posts = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            started = time.monotonic()
            with suppress(ConnectionError):
                for index, jpeg in enumerate(islice(cycle(jpegs), seconds * RATE)):
                    time.sleep(max(0, started + index / RATE - time.monotonic()))
                    self.wfile.write(
                        b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n" % (len(jpeg), jpeg)
                    )

        def do_POST(self):
            posts.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(204)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", posts
        server.shutdown()


def cameras(inputs):
    """A stream sets the pace, so only CPU time counts. The events show whether frames were dropped to keep up."""
    size, seconds = ("240p", 3) if inputs.quick else ("720p", 6)
    with serving(jpegs_of(SIZES[size]), seconds) as (url, _):
        for count in inputs.sizes(1, 8):
            urls, lines = [f"{url}/{index}" for index in range(count)], []
            # Without reconnecting, the end of a live stream is an error.
            watch = command("watch", *urls, "--json", "--no-reconnect", status=1)
            ours = once(lambda watch=watch, lines=lines: lines.extend(watch().splitlines()))
            theirs = once(program(baselines.LIBRARIES + _READ_STREAMS, *urls))
            subject = f"{count} MJPEG at {size} for {seconds} s: {len(lines)} events of {count * seconds // 3}"
            yield Row(COMMAND, subject, (np.nan, ours[1]), "Imports and decoding", (np.nan, theirs[1]))


def actions(inputs):
    plan = inputs.folder() / "actions.toml"
    with serving() as (url, posts):
        plan.write_text(f'[{GESTURES[0]}]\nwebhook = "{url}"\nrun = ["echo"]\n')
        for seconds in inputs.sizes(3, 120):
            video = inputs.video("240p", seconds)
            work, subject = command("watch", video, "--actions", plan), f"A webhook and a command, over {seconds} s"
            yield compared(COMMAND, subject, work, "`watch` without actions", command("watch", video))
            if not posts:
                raise RuntimeError("no action fired, so none was timed")
