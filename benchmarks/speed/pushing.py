"""CPU time of `stream.push` a frame, at 15 frames a second."""

import sys
from itertools import chain, islice

import cv2
import numpy as np

from handflow.video.sources import read_frames
from speed import pusher
from speed.clock import Row, execute
from speed.inputs import GESTURES, SIZES, pictures
from speed.running import PYTHON

PEER_SIZE, MOST_FRAMES, RUNS = (640, 480), 300, 3


def push(inputs):
    path = inputs.folder() / "frames.npy"

    def row(subject, model, with_peer, target=None):
        peer = (inputs.peer, "mediapipe") if with_peer else (sys.executable, "resize")
        runs = [
            [
                execute(python, pusher.__file__, path, side).split()[-2:]
                for python, side in ((sys.executable, model), peer)
            ]
            for _ in range(1 if inputs.quick else RUNS)
        ]
        (ours, _), (theirs, found) = np.median(np.array(runs, float), axis=0)
        # MediaPipe is about twice as slow when it finds no hand.
        baseline = f"MediaPipe Hands, lite (a hand in {found:.0%})" if with_peer else "Shrinking it with OpenCV"
        return Row(PYTHON, subject, (np.nan, ours), baseline, (np.nan, theirs), target if with_peer else None)

    moving = _real(inputs.footage) if inputs.footage else _rendered(PEER_SIZE)
    moving, kind = np.array(list(islice(moving, MOST_FRAMES))), "Real" if inputs.footage else "Rendered"
    np.save(path, moving)
    # MediaPipe seldom finds a rendered hand, which would make the targets too easy.
    yield row(f"{kind} gestures at 640x480", "commands", inputs.peer, 1 / 10 if inputs.footage else None)
    if inputs.quick:
        return
    yield row(
        "The same, with the appearance stream",
        inputs.appearance_model,
        inputs.peer,
        1 / 2.5 if inputs.footage else None,
    )
    empty_room = next(pictures(PEER_SIZE))[:, :160].repeat(4, axis=1)
    noise = np.random.default_rng(0).integers(-4, 5, (150, *empty_room.shape), np.int16)
    np.save(path, (empty_room + noise).clip(0, 255).astype(np.uint8))
    yield row("A still wall at 640x480, with noise", "commands", inputs.peer, 1 / 40)
    for size in ("240p", "4K"):
        np.save(path, list(islice(_rendered(SIZES[size]), 30)))
        yield row(f"Rendered gestures at {size}", "commands", False)
    path.unlink()


def _rendered(size):
    return islice(chain.from_iterable(pictures(size, label) for label in GESTURES), 0, None, 2)


def _real(videos):
    for video in videos:
        due = 0
        for frame in read_frames(video):
            while due / pusher.RATE <= frame.seconds + 1e-3:
                due += 1
                yield cv2.resize(frame.image, PEER_SIZE)
