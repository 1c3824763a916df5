"""Label the real pictures that the built-in models learn from, with MediaPipe as the teacher.

    python scripts/label_photos.py PHOTOS OUT

It needs mediapipe==0.10.21, whose pins clash with handflow's, so `make models` gives it an environment of its own.
OUT gets labels.json, a mask of the person for each portrait, and the frames of each video.
"""

import json
import sys
from pathlib import Path

import cv2
import numpy as np
from mediapipe import solutions

WITHOUT_HANDS = ("faces", "rooms")
VIDEO_RATE = 15


def points(landmarks, width, height):
    return [[round(p.x * width, 1), round(p.y * height, 1), round(p.z * width, 1)] for p in landmarks.landmark]


class Teacher:
    def __init__(self):
        self.hands = solutions.hands.Hands(static_image_mode=True, max_num_hands=4, min_detection_confidence=0.45)
        self.body = solutions.pose.Pose(static_image_mode=True)
        self.faces = solutions.face_detection.FaceDetection(0.55, model_selection=1)
        self.near_faces = solutions.face_detection.FaceDetection(0.55, model_selection=0)
        self.person = solutions.selfie_segmentation.SelfieSegmentation(0)

    def label(self, rgb, hands, body=None):
        """Points are in pixels. A face is its eyes, nose, mouth and ears."""
        height, width = rgb.shape[:2]
        faces = self.faces.process(rgb).detections or self.near_faces.process(rgb).detections or []
        labels = {
            "faces": [[[p.x * width, p.y * height] for p in face.location_data.relative_keypoints] for face in faces],
            "hands": [],
            "body": None,
        }
        if hands:
            labels["hands"] = [
                points(each, width, height) for each in self.hands.process(rgb).multi_hand_landmarks or []
            ]
        if body and (joints := body.process(rgb).pose_landmarks):
            labels["body"] = [[p.x * width, p.y * height, p.visibility] for p in joints.landmark]
        return labels


def frames_of(path):
    video = cv2.VideoCapture(str(path))
    stride, index = max(1, round(video.get(cv2.CAP_PROP_FPS) / VIDEO_RATE)), 0
    while (frame := video.read()[1]) is not None:
        if index % stride == 0:
            yield frame
        index += 1


def main(photos, out):
    cv2.setNumThreads(1)
    teacher, labels = Teacher(), {}
    for path in sorted(photos.rglob("*.jpg")):
        name = path.relative_to(photos)
        kind = name.parts[0]
        if kind == "rooms":
            continue
        rgb = cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)
        body = teacher.body if kind in ("people", "photos", "hands", "signing") else None
        labels[name.as_posix()] = teacher.label(rgb, kind not in WITHOUT_HANDS, body)
        if kind == "faces":
            (out / kind).mkdir(parents=True, exist_ok=True)
            mask = teacher.person.process(rgb).segmentation_mask
            cv2.imwrite(str(out / name.with_suffix(".png")), np.uint8(mask * 255))
    for path in sorted(photos.rglob("*.mp4")):
        folder, body = path.relative_to(photos).with_suffix(""), solutions.pose.Pose(smooth_landmarks=False)
        (out / folder).mkdir(parents=True, exist_ok=True)
        for index, frame in enumerate(frames_of(path)):
            name = folder / f"{index:04}.jpg"
            cv2.imwrite(str(out / name), frame)
            labels[name.as_posix()] = teacher.label(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB), False, body)
    (out / "labels.json").write_text(json.dumps(labels))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
