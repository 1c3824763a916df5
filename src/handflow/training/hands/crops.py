"""Crops of hands for the pose classifier. They have a margin, which training turns, shifts and scales them within."""

import csv
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from handflow.arrays import Arrays, Floats, Image
from handflow.runtime.graph import Graph
from handflow.runtime.hands import detections as columns
from handflow.runtime.hands.detections import CROP_PALMS, CROP_PIXELS
from handflow.runtime.hands.photos import candidates_in
from handflow.simulate.rigged.photos import Photos
from handflow.simulate.rigged.poses import is_legible, pose_of, poses_scene
from handflow.simulate.rigged.renderer import Renderer, Shots
from handflow.simulate.rigged.skeleton import PALM
from handflow.simulate.rigged.staging import everyday_scene
from handflow.simulate.rng import Rng
from handflow.terms import NONE, POSES
from handflow.training.hands.photo_pairs import labelled_hands, palm_length
from handflow.training.hands.rendered_pairs import compressed
from handflow.training.hands.shards import joined

MARGIN = 1.5
SIDE, PALMS = round(CROP_PIXELS * MARGIN), CROP_PALMS * MARGIN
CROPS_A_SCENE = 10
MISTAKEN_KINDS = {"photos": 2.0, "signing": 2, "hands": 1, "faces": 2, "people": 2, "pets": 0.5, "home": 0.5}
NO_HAND, SOME_HAND = 0, -1  # The other classes follow as in CLASSES.
_NUMBERS: dict[str | None, int] = {None: SOME_HAND} | {label: number for number, label in enumerate((NONE, *POSES), 1)}
_NOWHERE = np.full((21, 2), np.nan)


def rendered_crops(renderer: Renderer, rng: Rng) -> Arrays:
    """`landmarks` are in palm lengths from the crop's middle."""
    if is_posed := rng.odds(0.85):
        scene, shown = poses_scene(CROPS_A_SCENE, rng)
        times = np.arange(CROPS_A_SCENE) + 0.95
    else:
        scene = everyday_scene(rng)
        times = rng.uniform(0, scene.seconds, CROPS_A_SCENE)
    hands, hand = scene.hands([person.at(times) for person in scene.people]), scene.acting_hand
    centres, sizes = hands.centre[:, hand], hands.size[:, hand]
    points, busy = hands.landmarks[:, hand], hands.busy[:, hand]
    if is_posed:
        labels = [label if is_legible(label, each) else None for label, each in zip(shown, points, strict=True)]
    else:
        labels = [NONE if used or pose_of(each) == NONE else None for each, used in zip(points, busy, strict=True)]
    windows = np.column_stack([centres, sizes * PALMS, np.zeros(len(times))])
    frames = renderer.render(scene, Shots(times, 0.01, windows, SIDE, SIDE), harsh=False)
    third = slice(SIDE // 3, -SIDE // 3)
    seen = frames[:, third, third, 3].mean(axis=(1, 2)) > 50
    quality = int(rng.uniform(30, 90)) * rng.odds(0.5)
    crops = {
        "pictures": np.stack([compressed(frame[..., :3], quality) for frame in frames]),
        "classes": np.array([_NUMBERS[label] for label in labels]),
        "landmarks": ((points[..., :2] - centres[:, None]) / sizes[:, None, None]).astype(np.float32),
    }
    return {name: values[seen] for name, values in crops.items()}


def _any_crop(photos: Photos, rng: Rng) -> Arrays:
    """Of a hand, or of a face or anything else."""
    if rng.odds(0.2):
        name = rng.pick(rng.pick((photos.named("faces"), photos.without_hands, photos.named("rooms"))))
        picture, faces = photos.read(name), photos.marks.get(name, {}).get("faces")
        centre, size = rng.random(2) * picture.shape[1::-1], len(picture) * rng.scale(0.03, 0.25)
        if faces:
            face = np.array(rng.pick(faces))
            width = np.linalg.norm(face[4] - face[5])
            centre, size = rng.normal(face[3], 0.45 * width), width * rng.scale(0.25, 1)
        return _one(picture, centre, size, NO_HAND, _NOWHERE)
    kind = rng.weighted({"photos": 3, "signing": 3, "hands": 1.5, "people": 1})
    while not photos.marks[name := rng.pick(photos.named(kind))]["hands"]:
        pass
    hands = [np.array(each) for each in photos.marks[name]["hands"]]
    landmarks = rng.pick(hands)
    label = pose_of(landmarks)
    if kind == "photos" and landmarks is min(hands, key=lambda each: each[:, 1].mean()):
        given = _given_labels(photos.folder / kind).get(name.removeprefix("photos/"))
        label = given if given in POSES or (given == NONE and label is None) else label
    centre, size = landmarks[PALM, :2].mean(axis=0), palm_length(landmarks)
    return _one(photos.read(name), centre, size, _NUMBERS[label], (landmarks[:, :2] - centre) / size)


def photo_crops(photos: Photos, detector: Graph, rng: Rng) -> Arrays:
    """With hard negatives: what the detector takes for a hand, such as a face, a fold or a fingertip."""
    name = rng.pick(photos.named(rng.weighted(MISTAKEN_KINDS)))
    picture, hands = photos.read(name), labelled_hands(photos.marks[name])
    crops = []
    for each in candidates_in(picture, detector):
        centre = np.array(each[columns.PLACE]) * len(picture) + np.array(picture.shape[1::-1]) / 2
        size = each[columns.SIZE] * len(picture)
        is_near = np.linalg.norm(hands[:, columns.PLACE] - centre, axis=1) < 1.5 * np.maximum(
            size, hands[:, columns.SIZE]
        )
        is_part = (size < 0.45 * hands[:, columns.SIZE]) & (hands[:, columns.SCORE] > 0)
        if not (is_near & ~is_part).any():
            crops.append(_one(picture, centre, size, NO_HAND, _NOWHERE))
    return joined([_any_crop(photos, rng), _any_crop(photos, rng), *crops[:2]])


def unvaried(picture: Image) -> Image:
    """Without its margin."""
    middle = slice((SIDE - CROP_PIXELS) // 2, (SIDE + CROP_PIXELS) // 2)
    return picture[middle, middle].copy()


def _one(picture: Image, centre: Floats, size: float, number: int, landmarks: Floats) -> Arrays:
    scale = 2 * SIDE / (PALMS * size)
    matrix = np.column_stack([np.eye(2) * scale, SIDE - centre * scale])
    crop = cv2.resize(cv2.warpAffine(picture, matrix, (2 * SIDE, 2 * SIDE)), (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    return {"pictures": crop[None], "classes": np.array([number]), "landmarks": landmarks[None].astype(np.float32)}


@cache
def _given_labels(folder: Path) -> dict[str, str]:
    with (folder / "clips.csv").open(encoding="utf-8") as file:
        return {row["path"]: row["label"] for row in csv.DictReader(file)}
