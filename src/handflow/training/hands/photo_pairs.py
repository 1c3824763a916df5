"""Pairs of real pictures for the detector: two frames of a video, or a photo whose parts are made to move."""

from typing import Any

import cv2
import numpy as np

from handflow.arrays import Arrays, Floats
from handflow.runtime.hands import detections as columns
from handflow.runtime.hands.detections import COLUMNS, HEIGHT, WIDTH
from handflow.simulate.rigged.photos import Photos
from handflow.simulate.rigged.skeleton import INDEX_TIP, MIDDLE_KNUCKLE, PALM, WRIST
from handflow.simulate.rng import Rng
from handflow.training.hands.rendered_pairs import MIDDLE, SMALLEST_PALM_PIXELS, most_visible
from handflow.training.hands.truth import DOUBTFUL

KINDS = {"hands": 1.6, "signing": 2.2, "photos": 1.6, "faces": 1.6, "people": 1.8, "pets": 0.6, "home": 1.2}
WITH_A_HAND = ("hands", "signing", "photos")
_GRID = np.mgrid[:HEIGHT, :WIDTH][::-1].transpose(1, 2, 0).astype(np.float32) + 0.5


def palm_length(landmarks: Floats) -> float:
    """A palm that points at the camera is foreshortened, and its width is then the better guide."""
    length, width = (np.linalg.norm(landmarks[a] - landmarks[b]) for a, b in ((MIDDLE_KNUCKLE, WRIST), (5, 17)))
    return float(max(0.93 * length, 1.3 * width))


def photo_pair(photos: Photos, rng: Rng) -> Arrays:
    kind = rng.weighted(KINDS)
    while not photos.marks[name := rng.pick(photos.named(kind))]["hands"] and kind in WITH_A_HAND:
        pass
    names = [name, name]
    if kind == "home":
        following = f"{name[:-8]}{int(name[-8:-4]) + rng.integers(1, 3):04}.jpg"
        names[1] = following if following in photos.marks else name
    detections = [labelled_hands(photos.marks[each]) for each in names]
    faces = [np.array(face) for face in photos.marks[name]["faces"]]
    height, width = photos.read(name).shape[:2]
    whole = min(HEIGHT / height, WIDTH / width)
    scale = whole * (rng.scale(0.5, 1) if rng.odds(0.25) else rng.scale(1, 2.4))
    scale = min(scale, 45 / max(1, detections[0][:, columns.SIZE].max(initial=0)))
    middle = np.array([width, height]) / 2
    aims = [*detections[0][:, columns.PLACE], *(face[2] for face in faces), middle]
    slack = np.abs(middle - MIDDLE / scale)
    aim = middle + np.clip(rng.normal(rng.pick(aims), 25 / scale) - middle, -slack, slack)
    for rows in detections:
        rows[:, columns.PLACE], rows[:, columns.SIZE] = (
            (rows[:, columns.PLACE] - aim) * scale + MIDDLE,
            rows[:, columns.SIZE] * scale,
        )
    field = np.zeros_like(_GRID)
    if kind != "home":
        field = _movement(detections[0], [(face - aim) * scale + MIDDLE for face in faces], rng)
        detections = _moved(detections[0], field)
    pictures, blur = [], rng.uniform(0, 0.4) * rng.odds(0.6)
    surround = cv2.resize(photos.scenery(rng), (WIDTH, HEIGHT)) * rng.odds(0.6)
    for each, along in zip(names, (0, 1), strict=True):
        small = cv2.resize(photos.read(each), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        source = (_GRID - MIDDLE + aim * scale - 0.5).astype(np.float32)
        # A photo's own border is fixed, as a frame's is.
        inside = ((source > -1) & (source < small.shape[1::-1])).all(axis=-1, keepdims=True)
        instants = [
            cv2.remap(
                small,
                source - field * np.float32(along + share),
                None,
                cv2.INTER_LINEAR,
                borderMode=cv2.BORDER_REPLICATE,
            )
            for share in np.linspace(-blur, blur, 5 if blur else 1)
        ]
        pictures.append(
            np.where(inside, np.mean(instants, axis=0, dtype=np.float32), surround).round().astype(np.uint8)
        )
    for rows in detections:
        outside = (np.abs(rows[:, columns.PLACE] - MIDDLE) > MIDDLE).any(axis=1)
        rows[outside | (rows[:, columns.SIZE] < SMALLEST_PALM_PIXELS), columns.SCORE] = DOUBTFUL
    return {
        "pictures": np.stack(pictures)[None],
        "detections": np.stack([most_visible(rows) for rows in detections])[None],
    }


def labelled_hands(marks: dict[str, Any]) -> Floats:
    """In the photo's pixels. Where the teacher found an arm and not its hand, the arm says where the hand is."""
    rows = []
    for landmarks in map(np.array, marks["hands"]):
        row, centre, size = np.full(COLUMNS, np.nan), landmarks[PALM, :2].mean(axis=0), palm_length(landmarks)
        row[: columns.SIZE + 1], row[columns.TIP] = (1, *centre, size), (landmarks[INDEX_TIP, :2] - centre) / size
        row[columns.AXIS][:2] = (landmarks[MIDDLE_KNUCKLE] - landmarks[WRIST])[:2] / size
        if len(marks["faces"]) == 1:
            eye, other_eye, _, mouth, *_ = np.array(marks["faces"][0])
            row[columns.NECK] = np.clip((mouth + 0.8 * (mouth - (eye + other_eye) / 2) - centre) / size, -9, 9)
        rows.append(row)
    if marks["body"]:
        body = np.array(marks["body"])
        apart = np.linalg.norm(body[:, None, :2] - body[:, :2], axis=-1)
        size = max(apart[11, 12] / 3.6, apart[11, 23] / 5.3, apart[13, 15] / 2.6, apart[14, 16] / 2.6)
        for joints in ([15, 17, 19], [16, 18, 20]):
            *centre, sureness = body[joints].mean(axis=0)
            if not any(np.linalg.norm(each[columns.PLACE] - centre) < 2 * size for each in rows):
                score = 1 if sureness > 0.9 and not marks["hands"] else DOUBTFUL
                rows += [np.array([score, *centre, size] + [np.nan] * (COLUMNS - 4))] * int(sureness > 0.15)
    return np.array(rows).reshape(-1, COLUMNS)


def _movement(hands: Floats, faces: list[Floats], rng: Rng) -> Floats:
    """How far each pixel moves: the heads, mouths and hands by themselves, and anything else in blobs."""
    parts = [(rng.uniform(0, 2 * MIDDLE), rng.scale(5, 50), 0.15) for _ in range(rng.integers(4))]
    for face in faces:
        width = float(np.linalg.norm(face[4] - face[5]))
        parts += [(face[2], width, 0.12), (face[3], 0.2 * width, 0.25), (face[2], 0.4 * width, 0.12)]
    parts += [(row[columns.PLACE], 1.7 * row[columns.SIZE], 0.25) for row in hands]
    field = np.zeros_like(_GRID)
    for middle, radius, most in parts:
        if rng.odds(0.7):
            inside = np.clip(2 - np.hypot(*(_GRID - middle.astype(np.float32)).T).T / max(radius, 1), 0, 1)[..., None]
            field += inside * (rng.normal(0, radius * rng.scale(0.02, most), 2).astype(np.float32) - field)
    return field


def _moved(first: Floats, field: Floats) -> list[Floats]:
    x, y = np.clip(first[:, columns.PLACE], 0, (WIDTH - 1, HEIGHT - 1)).astype(int).T
    second, flow = first.copy(), field[y, x] / first[:, columns.SIZE, None]
    second[:, columns.PLACE] += field[y, x]
    for rows, sign in ((first, -1), (second, 1)):
        rows[:, columns.FLOW], rows[:, columns.TIP_FLOW], rows[:, columns.GROWTH] = sign * flow, sign * flow, 0
    return [first, second]
