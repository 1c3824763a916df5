"""Time and peak memory of `handflow train` on rendered datasets in Jester's layout, each with an empty cache.

    python benchmarks/scale.py FOLDER [SIZES...]

A clip is 36 JPEG frames, 100 pixels high, at 12 a second. Each scene is filmed as ten clips, cropped differently.
Training is held to 600 steps, since its memory does not depend on their number, and to the motion stream.
Needs Linux, for /proc.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from itertools import chain, islice, repeat
from pathlib import Path

import cv2

from handflow.parallel import in_processes
from handflow.simulate.camera import Shot
from handflow.simulate.clips import frames_of
from handflow.simulate.gestures import vocabulary
from handflow.simulate.rng import Rng
from handflow.simulate.scenes import Stage, idle
from handflow.terms import View

FRAMES, CROPS, STEPS = 36, 10, 600
GESTURES = (*vocabulary("commands"), None)


def write_scene(root, number):
    rng, gesture = Rng(77, number), GESTURES[number % len(GESTURES)]
    rows = [f"{number * CROPS + crop};{gesture.label if gesture else 'Doing other things'}\n" for crop in range(CROPS)]
    if (root / str((number + 1) * CROPS - 1) / f"{FRAMES:05}.jpg").exists():
        return rows
    stage = Stage(rng.pick([Shot.CLOSE, Shot.MEDIUM]), rng, aspect=16 / 9)
    stage.trimmed(gesture) if gesture else idle(stage, rng)
    images = [frame.image for frame in islice(frames_of(stage.scene(12, harsh=False), View.FACING, 110), FRAMES)]
    for crop in range(CROPS):
        folder = root / str(number * CROPS + crop)
        folder.mkdir(parents=True, exist_ok=True)
        for index, image in zip(range(1, FRAMES + 1), chain(images, repeat(images[-1])), strict=False):
            cv2.imwrite(str(folder / f"{index:05}.jpg"), image[crop : crop + 100, 2 * crop : 2 * crop + 176, ::-1])
    return rows


def peak_megabytes(pid):
    """Of a process, and of its largest child."""
    try:
        children = chain(*(path.read_text().split() for path in Path(f"/proc/{pid}/task").glob("*/children")))
        texts = [Path(f"/proc/{each}/status").read_text() for each in (pid, *children)]
        own, *others = (int(text.split("VmHWM:")[1].split()[0]) / 1024 for text in texts)
    except OSError, IndexError:
        return 0, 0
    return own, max(others, default=0)


def main(folder, sizes):
    rows = list(chain(*in_processes(partial(write_scene, folder / "20bn-jester-v1"), range(max(sizes) // CROPS))))
    print("| Clips | Peak MB: main process | Largest worker | Cache MB | Seconds |")
    for size in sizes:
        (folder / "jester-v1-train.csv").write_text("".join(rows[:size]))
        with tempfile.TemporaryDirectory() as cache:
            command = [
                sys.executable,
                "-m",
                "handflow",
                "train",
                folder,
                "--no-appearance",
                "--steps",
                str(STEPS),
                "--out",
                f"{cache}/m.handflow",
            ]
            started, peaks = time.monotonic(), (0, 0)
            with subprocess.Popen(command, env=os.environ | {"HANDFLOW_CACHE": cache}, stdout=sys.stderr) as process:
                while process.poll() is None:
                    peaks = tuple(map(max, peaks, peak_megabytes(process.pid), strict=False))
                    time.sleep(0.2)
            seconds, stored = (
                time.monotonic() - started,
                sum(path.stat().st_size for path in Path(cache).rglob("*.npz")),
            )
        print(f"| {size} | {peaks[0]:.0f} | {peaks[1]:.0f} | {stored / 1e6:.0f} | {seconds:.0f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("sizes", type=int, nargs="*", default=(2000, 20000))
    main(**vars(parser.parse_args()))
