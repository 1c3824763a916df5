"""The pointer's jitter at rest and lag in motion on real video of one hand, beside MediaPipe's palm.

    python benchmarks/pointer.py VIDEO... --peer PEER_PYTHON

No true path is known, so MediaPipe's palm in each frame says when the hand rests, and is what lag is measured from.
Jitter is the RMS distance from a straight line, in the median half second of rest. It includes the hand's own tremor.
Lag is the delay at which the movements match best. Only time in which the pointer is on MediaPipe's hand counts.
"""

import argparse
import subprocess
from pathlib import Path

import numpy as np

import handflow
from handflow.runtime.steering import Steering
from handflow.video.sources import read_frames

REST_SECONDS, REST_PALMS = 0.5, 0.2
LAGS = np.arange(-0.1, 0.4, 0.005)
UNBOUNDED = handflow.Pointer(reach=1e6)  # It never meets an edge, and a jump to another hand stands out.
PEER = """
import sys, cv2, mediapipe, numpy
hands, video = mediapipe.solutions.hands.Hands(max_num_hands=1), cv2.VideoCapture(sys.argv[1])
while (image := video.read()[1]) is not None:
    found = hands.process(cv2.cvtColor(image, cv2.COLOR_BGR2RGB)).multi_hand_landmarks
    print(*(numpy.ravel([(each.x, each.y) for each in found[0].landmark]) if found else [numpy.nan] * 42))
"""


class Reference:
    """MediaPipe's palm in each frame, as x + iy in palm lengths, or NaN."""

    def __init__(self, landmarks, times, aspect):
        points = landmarks.reshape(-1, 21, 2) @ [aspect, 1j]
        self.times, self.aspect, self.size = np.array(times), aspect, np.nanmedian(abs(points[:, 9] - points[:, 0]))
        self.places = points[:, [0, 5, 9, 13, 17]].mean(axis=1) / self.size

    def at(self, times):
        return np.interp(times, self.times, self.places, np.nan, np.nan)

    def steps(self):
        """Through handflow's filter."""
        steering = Steering([UNBOUNDED], handflow.View.MIRROR)
        for seconds, place in zip(self.times, self.places * self.size, strict=True):
            hands = [handflow.Hand(1, place.real / self.aspect, place.imag, self.size)] * bool(np.isfinite(place))
            yield hands, steering.step(hands, {}, seconds, self.aspect)


def our_steps(model, video):
    stream = model.stream("mirror", controls=[UNBOUNDED])
    for frame in read_frames(video):
        stream.take(frame)
        yield stream.hands, stream.readings


def runs_of(steps, reference):
    """Stretches in which the pointer stays on the reference's hand, as times and places in palm lengths."""
    runs, is_on = [[]], False
    for hands, reading in ((hands, each) for hands, readings in steps for each in readings):
        place = complex(reading.x, reading.y) * UNBOUNDED.reach
        if hand := next((each for each in hands if each.id == reading.hand), None):
            gap = abs(complex(hand.x * reference.aspect, hand.y) / reference.size - reference.at(reading.at))
            is_on = is_on if np.isnan(gap) else gap < 1.5
        if not (is_on := is_on and reading.hand is not None) or (runs[-1] and abs(place - runs[-1][-1][1]) > 100):
            runs.append([])
        runs[-1] += [(reading.at, place)] * bool(is_on)
    return [(*map(np.array, zip(*run, strict=True)), reference) for run in runs if len(run) > 1]


def jitters(times, places, reference):
    for start in times[times <= times[-1] - REST_SECONDS]:
        chosen = (times >= start) & (times <= start + REST_SECONDS + 1e-3)
        path = reference.at(np.linspace(start - 0.2, start + REST_SECONDS, 15))  # A filter needs time to settle.
        if chosen.sum() >= 4 and abs(path - path.mean()).max() < REST_PALMS:
            since = times[chosen] - start
            errors = places[chosen] - np.polyval(np.polyfit(since, places[chosen], 1), since)
            yield np.sqrt((abs(errors) ** 2).sum() / (chosen.sum() - 2))


def lag_of(runs):
    moves = np.concatenate([np.diff(places) for _, places, _ in runs])
    matches = []
    for lag in LAGS:
        theirs = np.concatenate([np.diff(reference.at(times - lag)) for times, _, reference in runs])
        ours, theirs = moves[np.isfinite(theirs)], theirs[np.isfinite(theirs)]
        matches.append(np.vdot(ours, theirs).real / np.linalg.norm(ours) / np.linalg.norm(theirs))
    return LAGS[np.argmax(matches)]


def print_result(name, runs):
    rests = [each for run in runs for each in jitters(*run)]
    jitter = f"{np.median(rests) / handflow.Pointer().reach:.2%}" if rests else "no rest"
    followed = f"{sum(np.ptp(times) for times, _, _ in runs):.1f} s in {len(runs)}"
    print(f"| {name} | {jitter} | {len(rests)} | {1000 * lag_of(runs):.0f} ms | {followed} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("videos", type=Path, nargs="+", metavar="VIDEO")
    parser.add_argument("--peer", required=True, help="the Python of another environment, with mediapipe==0.10.21")
    options = parser.parse_args()
    model, ours, filtered, raw = handflow.load("commands", "poses"), [], [], []
    for video in options.videos:
        found = subprocess.run([options.peer, "-c", PEER, video], capture_output=True, text=True, check=True).stdout
        height, width = next(read_frames(video)).image.shape[:2]
        times = [frame.seconds for frame in read_frames(video)]
        reference = Reference(np.loadtxt(found.splitlines()), times, width / height)
        ours += runs_of(our_steps(model, video), reference)
        filtered += runs_of(reference.steps(), reference)
        seen = np.ma.clump_unmasked(np.ma.masked_invalid(reference.places))
        raw += [(reference.times[each], reference.places[each], reference) for each in seen]
    print(
        "| Pointer | Jitter, of the screen | Half seconds of rest | Lag | Followed, in stretches |"
        + "\n|---"
        + "|---" * 4
        + "|"
    )
    print_result("handflow", ours)
    print_result("MediaPipe", raw)
    print_result("MediaPipe, with the One Euro filter", filtered)


if __name__ == "__main__":
    main()
