"""What `handflow serve` costs, on rendered IP cameras. It reads /proc, so it needs Linux.

    python benchmarks/service.py cpu [--every SECONDS]
    python benchmarks/service.py memory [--minutes 60] [--speed 1] [--broker URL]

`cpu` gives eight 720p cameras to a program that only decodes them, and then to the service. Starting up is left out.
`memory` runs one small camera that drops out every five minutes, with a zone, controls and a client of the feed.
Both count the webhooks that come back against the gestures that were sent. A service that is short of CPU drops
frames, so a ratio means nothing if gestures were lost.
"""

import argparse
import os
import re
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections import deque
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
from ip_cameras import PIECE_SECONDS, RATE, Cameras, recording

import handflow

CAMERAS, MEASURED_SECONDS, PATIENCE_SECONDS = 8, 12, 60
DECODE = """
import av, collections, sys, threading
for url in sys.argv[1:]:
    threading.Thread(target=lambda url=url: collections.deque(av.open(url).decode(video=0), 0)).start()
"""


def cpu_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def resident_mb(process, field="VmRSS"):
    return int(re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) / 1024


@contextmanager
def started(cameras, count, *arguments):
    """From when it has opened `count` cameras."""
    with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL) as process:
        try:
            deadline = time.monotonic() + PATIENCE_SECONDS
            while len(cameras.connections) < count:
                if process.poll() is not None or time.monotonic() > deadline:
                    sys.exit("the cameras were not opened")
                time.sleep(0.05)
            yield process
        finally:
            process.terminate()


@contextmanager
def serving(cameras, count, settings="", of_each=""):
    """Every gesture has a webhook, so that a false one is counted too. It prints the count as it ends."""
    hooks = "".join(f"actions.{label}.webhook = '{cameras.url}'\n" for label in handflow.load().labels)
    tables = [f"[cameras.{each}]\nsource = '{cameras.url}/{each}'\n{hooks}{of_each}\n" for each in range(count)]
    with tempfile.TemporaryDirectory() as folder:
        (config := Path(folder, "home.toml")).write_text("\n".join([settings, *tables]))
        with started(cameras, count, "-m", "handflow", "serve", config) as process:
            yield process
            cameras.is_over = True
            time.sleep(PIECE_SECONDS / cameras.speed + 0.5)
    made, reported = cameras.made, cameras.reported
    print(f"{len(cameras.connections)} connections")
    print(f"{made.total()} gestures: {(made - reported).total()} lost, {(reported - made).total()} extra")


def ms_a_frame(process, count, seconds):
    time.sleep(PIECE_SECONDS)
    spent, since = cpu_seconds(process), time.monotonic()
    time.sleep(seconds)
    return 1000 * (cpu_seconds(process) - spent) / ((time.monotonic() - since) * RATE * count)


def cpu(options):
    video, period = recording((1280, 720), options.work), options.every // PIECE_SECONDS
    print(f"{options.cameras} cameras at {video.stat().st_size * 8e-6 / 2 / PIECE_SECONDS:.1f} Mbit/s")
    with Cameras(video, period).running() as cameras:
        urls = [f"{cameras.url}/{each}" for each in range(options.cameras)]
        with started(cameras, options.cameras, "-c", DECODE, *urls) as process:
            theirs = ms_a_frame(process, options.cameras, MEASURED_SECONDS / 2)
    with Cameras(video, period).running() as cameras, serving(cameras, options.cameras) as process:
        ours, memory = ms_a_frame(process, options.cameras, MEASURED_SECONDS), resident_mb(process)
    print(f"CPU a frame: decoding {theirs:.2f} ms, the service {ours:.2f} ms, ratio {ours / theirs:.2f}")
    print(f"The service used {ours * RATE * options.cameras / 1000:.2f} of a core, and {memory:.0f} MB")


def read_feed(port):
    url = f"http://127.0.0.1:{port}/events?hands=1&controls=1"
    with suppress(httpx.RemoteProtocolError), httpx.stream("GET", url, timeout=None, trust_env=False) as response:
        deque(response.iter_raw(), 0)


def memory(options):
    with socket.create_server(("127.0.0.1", 0)) as holder:
        port = holder.getsockname()[1]
    settings = f"listen = '127.0.0.1:{port}'\n" + f"broker = '{options.broker}'" * bool(options.broker)
    controls = "zone = [0, 0, 1, 0.85]\npointer = {}\nsliders.level = {}\ndials.volume = {}"
    cameras = Cameras(recording((256, 144), options.work), 30 // PIECE_SECONDS, options.speed, 300 // PIECE_SECONDS)
    with cameras.running(), serving(cameras, 1, settings, controls) as process:
        threading.Thread(target=read_feed, args=(port,), daemon=True).start()
        for sample in range(1, 13):
            time.sleep(options.minutes * 60 / 12 / options.speed)
            threads = len(list(Path(f"/proc/{process.pid}/task").iterdir()))
            # The system may take the libraries' pages back, which would hide a leak.
            sizes = f"{resident_mb(process):.1f} MB, {resident_mb(process, 'RssAnon'):.1f} without mapped files"
            print(f"{options.minutes * sample / 12:.0f} min: {sizes}, {threads} threads", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=("cpu", "memory"))
    parser.add_argument("--work", type=Path, default=Path("build/bench"), help="where video is kept for the next run")
    parser.add_argument("--cameras", type=int, default=CAMERAS)
    parser.add_argument("--every", type=int, choices=(3, 6, 12), default=12, help="seconds between a room's gestures")
    parser.add_argument("--minutes", type=float, default=60, help="of video")
    parser.add_argument("--speed", type=float, default=1, help="how many times faster than real time it is sent")
    parser.add_argument("--broker", help="an MQTT broker of your own")
    options = parser.parse_args()
    {"cpu": cpu, "memory": memory}[options.part](options)


if __name__ == "__main__":
    main()
