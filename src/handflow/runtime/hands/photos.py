"""The hands in one photo. There is time to search it at several sizes, and to look at each hand more than once."""

import cv2
import numpy as np

from handflow.arrays import Image
from handflow.runtime.graph import Graph
from handflow.runtime.hands import detections as columns
from handflow.runtime.hands.detections import HEIGHT, WIDTH
from handflow.runtime.hands.following import detected
from handflow.runtime.hands.readers import Look, look_at
from handflow.runtime.hands.tracks import distinct
from handflow.runtime.hands.zoom import Window

ZOOMS, MOST_CANDIDATES, REFINEMENTS = (0.6, 1.0, 1.9), 6, 4
SURE_SCORE = 0.5
# A hand that fills the photo is too large for the detector, so the classifier also starts from the middle.
CLOSE_UPS = ([0.15, 0, 0, 0.2], [0.15, 0, 0, 0.33])
NONE_ODDS = 0.5  # The classifier learnt from video, where a hand shows no pose more often than in a photo.


def hands_in(photo: Image, detector: Graph, classifier: Graph) -> list[Look]:
    """The surest first."""
    hands = []
    for each in (*candidates_in(photo, detector), *CLOSE_UPS):
        place, size = complex(*each[columns.PLACE]), each[columns.SIZE]
        for _ in range(REFINEMENTS):
            _, _, place, size, _ = look_at(classifier, photo, place, size)
        looks = [
            look_at(classifier, photo, place, size * zoom, mirrored)
            for zoom in (0.92, 1.08)
            for mirrored in (False, True)
        ]
        scores, is_hand, _, _, shape = (np.mean(values, axis=0) for values in zip(*looks, strict=True))
        scores[0] -= (1 - NONE_ODDS) * (scores[0] - (1 - is_hand))
        sureness = min(1, each[columns.SCORE] / SURE_SCORE) ** 0.25
        scores = scores / scores.sum() * sureness
        scores[0] += 1 - sureness
        hands.append(Look(scores, float(is_hand) * sureness, place, size, shape))
    return sorted(hands, key=lambda hand: -hand.is_hand)


def candidates_in(photo: Image, detector: Graph) -> list[list[float]]:
    """Detections, the surest first."""
    aspect, pictures, found = photo.shape[1] / len(photo), np.zeros((2, HEIGHT, WIDTH, 3), np.uint8), []
    for zoom in ZOOMS:
        height = max(1, aspect * HEIGHT / WIDTH) / zoom
        size = max(1, round(2 * HEIGHT * aspect / height)), max(1, round(2 * HEIGHT / height))
        small = cv2.resize(photo, size, interpolation=cv2.INTER_AREA)
        free_x, free_y = max(0, (aspect - height * WIDTH / HEIGHT) / 2), max(0, (1 - height) / 2)
        for x in {-free_x, 0, free_x}:
            for y in {-free_y, 0, free_y}:
                window = Window(x, y, height)
                window.cut(small, pictures[0])
                pictures[1] = pictures[0]
                found += detected(detector, pictures, window)
    return distinct(sorted(found, reverse=True))[:MOST_CANDIDATES]
