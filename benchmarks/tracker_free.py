"""The built-in `shapes` model beside MediaPipe Hands and a fingertip classifier, on real clips made worse.

    python benchmarks/tracker_free.py DATA CACHE [--peer PEER_PYTHON] [--plot OUT.png]

DATA holds shapes/. PEER_PYTHON is the interpreter of another environment, with mediapipe==0.10.21, which needs an older
NumPy than handflow does. CACHE keeps the spoilt clips and MediaPipe's landmarks, so a second run needs no peer and only
runs handflow. Empty it after changing degrading.py or landmarks.py.

Both sides read the same files, at 15 frames a second. The peer's path is the index fingertip's, with gaps interpolated
and jitter smoothed. It takes the label of the nearest path by dynamic time warping, whatever their place and size, from
all the clean clips of the other scenes. It must choose a gesture, so clips of random movement are left out, and
handflow is scored both as it answers and by its likeliest gesture.
"""

import argparse
import subprocess
import sys
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from degrading import CLEAN, CONDITIONS
from figures import OURS, THEIRS, bar_axes, print_header, print_row

import handflow
from handflow.datasets.layouts import read_dataset
from handflow.motion.paths import distances
from handflow.parallel import in_processes
from handflow.terms import NONE, View
from handflow.video.writing import video_writer

FINGERTIP, STRIDE = 8, 2


def video_of(cache, condition, clip):
    return cache / condition.lower().replace(" ", "-") / f"{clip.label}-{clip.path.stem}.mp4"


def landmarks_of(cache, condition, clip):
    return np.load(video_of(cache, condition, clip).with_suffix(".npy"))


def without_gaps(landmarks):
    found = np.flatnonzero(np.isfinite(landmarks[:, 0, 0]))
    if not len(found):
        return landmarks
    return np.apply_along_axis(lambda seen: np.interp(range(len(seen)), found, seen[found]), 0, landmarks)


def spoil(cache, condition, clip):
    frames = list(clip.frames())
    images = [frame.image for frame in frames]
    hands = [None] * len(frames) if condition == CLEAN else without_gaps(landmarks_of(cache, CLEAN, clip))
    with video_writer(video_of(cache, condition, clip)) as write:
        for index in range(0, len(frames), STRIDE):
            write(CONDITIONS[condition](images[: index + 1], hands[index // STRIDE]), frames[index].seconds)


def fill_cache(cache, condition, clips, peer):
    videos = {video_of(cache, condition, clip): clip for clip in clips}
    list(in_processes(partial(spoil, cache, condition), [clip for video, clip in videos.items() if not video.exists()]))
    if untracked := [video for video in videos if not video.with_suffix(".npy").exists()]:
        if not peer:
            sys.exit(f"{cache} lacks MediaPipe's landmarks for {untracked[0]}: give --peer")
        subprocess.run([peer, Path(__file__).with_name("landmarks.py"), *untracked], check=True)
    return list(videos)


def fingertip_path(landmarks):
    """None, if the hand was found in fewer than two frames."""
    found = np.flatnonzero(np.isfinite(landmarks[:, 0, 0]))
    if len(found) < 2:
        return None
    tip = without_gaps(landmarks)[found[0] : found[-1] + 1, FINGERTIP].astype(np.float32)
    steady = np.hstack([cv2.medianBlur(np.ascontiguousarray(column), 3) for column in np.hsplit(tip, 2)])
    return cv2.GaussianBlur(steady, (1, 3), 0, borderType=cv2.BORDER_REPLICATE)


def peer_label(path, clip, templates):
    others = [(each.label, drawn) for each, drawn in templates if each.group != clip.group and drawn is not None]
    return NONE if path is None else others[distances([path], [drawn for _, drawn in others]).argmin()][0]


def our_labels(videos):
    """Its answer, and its likeliest gesture."""
    model = handflow.load("shapes")
    predictions = (model.classify(video, View.FIRST_PERSON) for video in videos)
    return [(each.label, max(model.labels, key=each.scores.get)) for each in predictions]


def plot(rows, out):
    axes, places = bar_axes(list(rows), 0.42), np.arange(len(rows))
    sides = (("handflow", 0, OURS, -0.19), ("MediaPipe Hands and fingertip DTW", 2, THEIRS, 0.19))
    for name, column, colour, shift in sides:
        bars = axes.barh(places + shift, [row[column] for row in rows.values()], 0.36, color=colour, label=name)
        axes.bar_label(bars, fmt="%.0f", padding=3, fontsize=9)
    axes.set(xlim=(0, 106), xlabel="Accuracy on real clips of ten shapes, %")
    axes.figure.legend(loc="outside upper right", ncols=2, frameon=False)
    axes.figure.savefig(out)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("cache", type=Path)
    parser.add_argument("--peer")
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()
    clips = [clip for clip in read_dataset(options.data / "shapes").clips if clip.label != NONE]
    truth, rows = np.array([clip.label for clip in clips]), {}
    print_header(
        f"{len(clips)} clips", "handflow", "Its likeliest gesture", "MediaPipe and DTW", "Frames with a hand found"
    )
    for condition in CONDITIONS:
        videos = fill_cache(options.cache, condition, clips, options.peer)
        tracks = [landmarks_of(options.cache, condition, clip) for clip in clips]
        if condition == CLEAN:
            templates = list(zip(clips, map(fingertip_path, tracks), strict=True))
        theirs = [peer_label(fingertip_path(track), clip, templates) for track, clip in zip(tracks, clips, strict=True)]
        answers, likeliest = np.vstack(list(in_processes(our_labels, np.array_split(videos, 8)))).T
        right = (answers == truth, likeliest == truth, theirs == truth, np.isfinite(np.vstack(tracks)[:, 0, 0]))
        rows[condition] = [100 * each.mean() for each in right]
        print_row(condition, *(f"{figure:.1f}%" for figure in rows[condition]))
    if options.plot:
        plot(rows, options.plot)


if __name__ == "__main__":
    main()
