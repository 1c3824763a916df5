"""CPU time of `stream.push` beside MediaPipe Hands (lite), on the same 640x480 frames at 15 a second.

    python benchmarks/push_cost.py PEER_PYTHON [VIDEO...]

PEER_PYTHON is the interpreter of another environment, with mediapipe==0.10.21, which needs an older NumPy than
handflow does. Without videos, rendered gestures are used. MediaPipe is slower when it finds no hand, so the share of
frames in which it found one is printed too.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

SIZE, RATE, WARM_UP, RUNS, MOST_FRAMES = (640, 480), 15, 10, 5, 450


def measure(side, path):
    """Runs in a process of its own, whose CPU time counts every thread."""
    if side == "mediapipe":
        import mediapipe

        hands = mediapipe.solutions.hands.Hands(max_num_hands=1, model_complexity=0)

        def push(frame, _):
            return hands.process(frame).multi_hand_landmarks
    else:
        import handflow

        push = handflow.load("commands").stream().push
    frames = np.load(path)
    for index in range(WARM_UP):
        push(frames[index], index / RATE)
    started = time.process_time()
    found = [bool(push(frames[index], index / RATE)) for index in range(WARM_UP, len(frames))]
    print(json.dumps([1000 * (time.process_time() - started) / len(found), statistics.mean(found)]))


def frames_of(videos):
    import cv2

    from handflow.video.sources import read_frames

    for video in videos:
        due = 0
        for frame in read_frames(video):
            while due / RATE <= frame.seconds + 1e-3:
                due += 1
                yield cv2.resize(frame.image, SIZE)


def rendered_videos(folder):
    options = ["--out", folder, "--count", "1", "--view", "first-person"]
    subprocess.run([sys.executable, "-m", "handflow", "simulate", *options], check=True, capture_output=True)
    return sorted(folder.glob("*/*.mp4"))


def compare(peer_python, videos):
    with tempfile.TemporaryDirectory() as scratch:
        frames = frames_of(videos or rendered_videos(Path(scratch, "clips")))
        active = np.array([frame for frame, _ in zip(frames, range(MOST_FRAMES), strict=False)])
        noise = np.random.default_rng(0).integers(-4, 5, (150, *active.shape[1:]), np.int16)
        path = Path(scratch, "frames.npy")

        def run(python, side):
            done = subprocess.run([python, __file__, "--measure", side, path], check=True, capture_output=True)
            return json.loads(done.stdout.splitlines()[-1])

        for name, video in (("moving", active), ("still", (active[0] + noise).clip(0, 255).astype(np.uint8))):
            np.save(path, video)
            runs = [(*run(peer_python, "mediapipe"), run(sys.executable, "handflow")[0]) for _ in range(RUNS)]
            peer, found, ours = np.median(runs, axis=0)
            ratio = statistics.median(peer / ours for peer, _, ours in runs)
            print(f"{name}: handflow {ours:.2f} ms, MediaPipe {peer:.2f} ms (hand in {found:.0%}), ratio {ratio:.1f}")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--measure", side, path]:
            measure(side, path)
        case [peer_python, *videos]:
            compare(peer_python, videos)
        case _:
            sys.exit(__doc__)
