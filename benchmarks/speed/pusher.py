"""CPU seconds a frame, for pushing.py. It runs in a process of its own, whose CPU time counts every thread.

PYTHON pusher.py FRAMES.npy mediapipe|resize|MODEL
"""

import sys
import time

import numpy as np

RATE, WARM_UP = 15, 10


def pusher(side):
    if side == "mediapipe":
        import mediapipe

        hands = mediapipe.solutions.hands.Hands(max_num_hands=1, model_complexity=0)
        return lambda frame, _: hands.process(frame).multi_hand_landmarks
    if side == "resize":
        import cv2

        cv2.setNumThreads(1)
        return lambda frame, _: cv2.resize(frame, (160, 120), interpolation=cv2.INTER_AREA) is None
    import handflow

    return handflow.load(side).stream().push


def main(path, side):
    frames, push = np.load(path), pusher(side)
    for index in range(WARM_UP):
        push(frames[index], index / RATE)
    started = time.process_time()
    found = [bool(push(frames[index], index / RATE)) for index in range(WARM_UP, len(frames))]
    print((time.process_time() - started) / len(found), np.mean(found))


if __name__ == "__main__":
    main(*sys.argv[1:])
