"""MediaPipe's side of tracker_free.py.

    PEER_PYTHON benchmarks/landmarks.py VIDEO...

Beside each video goes NAME.npy: for each frame, the hand's 21 landmarks in pixels, or NaN where none was found.
"""

import sys
from pathlib import Path

import cv2
import mediapipe
import numpy as np

# Of the lite and full models, at confidences of 0.1 and 0.3, this pair is the most accurate on the clean clips.
LITE, CONFIDENCE = 0, 0.1


def landmarks(hands, video):
    hands.reset()
    capture = cv2.VideoCapture(str(video))
    while (image := capture.read()[1]) is not None:
        found = hands.process(cv2.cvtColor(image, cv2.COLOR_BGR2RGB)).multi_hand_landmarks
        shares = [(point.x, point.y) for point in found[0].landmark] if found else np.full((21, 2), np.nan)
        yield np.multiply(shares, image.shape[1::-1])


def main(videos):
    cv2.setNumThreads(1)
    hands = mediapipe.solutions.hands.Hands(
        max_num_hands=1, model_complexity=LITE, min_detection_confidence=CONFIDENCE, min_tracking_confidence=CONFIDENCE
    )
    for video in map(Path, videos):
        np.save(video.with_suffix(".npy"), list(landmarks(hands, video)))


if __name__ == "__main__":
    main(sys.argv[1:]) if sys.argv[1:] else sys.exit(__doc__)
