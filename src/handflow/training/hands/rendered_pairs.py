"""Rendered pairs of pictures for the detector, framed as the zoom window would frame them."""

import cv2
import numpy as np

from handflow.arrays import Arrays, Floats, Image
from handflow.runtime.hands import detections as columns
from handflow.runtime.hands.detections import HEIGHT, MOST_HANDS, WIDTH
from handflow.simulate.camera import Shot
from handflow.simulate.rigged.renderer import Renderer, Shots
from handflow.simulate.rigged.scene import RiggedScene
from handflow.simulate.rigged.staging import commands_scene, everyday_scene
from handflow.simulate.rng import Rng
from handflow.training.hands.truth import DOUBTFUL, true_detections

PAIRS_A_SCENE = 7
SMALLEST_PALM_PIXELS = 2.2
SEEN_SHARE, GLIMPSED_SHARE = 0.4, 0.1  # Of a hand's landmarks.
MIDDLE = np.array([WIDTH, HEIGHT]) / 2


def rendered_pairs(renderer: Renderer, rng: Rng) -> Arrays:
    """`detections` are pairs x 2 x hands x COLUMNS: each picture's, with the other taken as the earlier one."""
    scene = (commands_scene if rng.odds(0.6) else everyday_scene)(rng)
    spans = [(span.start, span.end + 0.1) for span in scene.spans] or [(0.2, scene.seconds)]
    moments = [
        rng.uniform(*rng.pick(spans)) if rng.odds(0.5) else rng.random() * scene.seconds for _ in range(PAIRS_A_SCENE)
    ]
    step = rng.pick((0.05, 0.067, 0.067, 0.067, 0.083, 0.083, 0.1, 0.133, 0.2))
    times = (np.array(moments)[:, None] - (0, step)).ravel()
    hands = scene.hands([person.at(times) for person in scene.people])
    detections = true_detections(hands, np.arange(len(times)) ^ 1)
    windows = np.repeat([_window(scene, each, rng) for each in detections[::2]], 2, axis=0)
    jolts = rng.normal(0, rng.scale(0.001, 0.03), windows.shape) * (1, 1, 0, 0.5) * windows[:, 2:3]
    jolts *= rng.odds(0.6 if scene.first_person else 0.1)
    shown = windows + jolts
    shown[:, 3] += rng.normal(0, 0.15) * rng.odds(0.2)
    exposure = min(step, rng.scale(0.004, 0.03) if rng.odds(0.5) else rng.uniform(0.025, 0.085))
    frames = renderer.render(scene, Shots(times, exposure, shown, WIDTH, HEIGHT))
    detections = _in_windows(detections, shown)
    landmarks = _pixels(hands.landmarks[..., :2], shown[:, None, None])
    pictures = np.zeros((len(times), HEIGHT, WIDTH, 3), np.uint8)
    quality = int(rng.uniform(25, 90)) * rng.odds(0.4)
    for picture, frame, window, rows, points in zip(pictures, frames, windows, detections, landmarks, strict=True):
        corners = _pixels(np.array([[-0.5], [0.5]]) * (scene.camera.aspect, 1), window)
        (left, top), (right, bottom) = np.clip(corners.round(), 0, (WIDTH, HEIGHT)).astype(int)
        picture[top:bottom, left:right] = compressed(frame[..., :3], quality)[top:bottom, left:right]
        x, y = np.clip(points, -1, 999).astype(int).transpose(2, 0, 1)
        covered = cv2.dilate(frame[..., 3].copy(), np.ones((3, 3)))[y.clip(0, HEIGHT - 1), x.clip(0, WIDTH - 1)] > 15
        seen = (covered & (x >= left) & (x < right) & (y >= top) & (y < bottom)).mean(axis=1)
        is_clear = (seen >= SEEN_SHARE) & (rows[:, columns.SIZE] > SMALLEST_PALM_PIXELS)
        rows[:, columns.SCORE] = np.where(is_clear, 1, DOUBTFUL * (seen >= GLIMPSED_SHARE))
    detections[hands.depth < 0.1, columns.SCORE] = 0
    if scene.first_person:
        detections[..., columns.NECK] = detections[..., columns.BODY_FLOW] = 0
    kept = np.stack([most_visible(rows) for rows in detections])
    return {"pictures": pictures.reshape(-1, 2, HEIGHT, WIDTH, 3), "detections": kept.reshape(-1, 2, *kept.shape[1:])}


def most_visible(detections: Floats) -> Floats:
    """Exactly MOST_HANDS rows."""
    padded = np.pad(detections.reshape(-1, columns.COLUMNS), ((0, MOST_HANDS), (0, 0)))
    kept: Floats = padded[np.argsort(-np.abs(padded[:, columns.SCORE] + 0.1 * (padded[:, 0] > 0)))[:MOST_HANDS]]
    return kept.astype(np.float32)


def compressed(picture: Image, quality: int) -> Image:
    """At a quality of 0 it is left alone."""
    if not quality:
        return picture
    decoded = cv2.imdecode(cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], cv2.IMREAD_COLOR)
    assert decoded is not None
    return decoded


def _window(scene: RiggedScene, hands: Floats, rng: Rng) -> Floats:
    half = np.array([scene.camera.aspect, 1]) / 2
    whole = max(1, scene.camera.aspect * HEIGHT / WIDTH)
    if rng.odds({Shot.FAR: 0.25, Shot.MEDIUM: 0.4}.get(scene.camera.shot, 0.55)):
        return np.array([0, 0, whole, 0])
    hand = hands[scene.acting_hand if rng.odds(0.7) else rng.integers(len(hands))]
    height = rng.scale(min(whole, max(0.35, 4 * hand[columns.SIZE])), whole * 1.001)
    aim = hand[columns.PLACE] + hand[columns.NECK] * hand[columns.SIZE] * rng.uniform(0, 1.1)
    slack = np.maximum(half - height * MIDDLE / HEIGHT, 0)
    return np.array([*np.clip(rng.normal(aim, 0.15 * height), -slack, slack), height, 0])


def _pixels(points: Floats, windows: Floats) -> Floats:
    turned = (points - windows[..., :2]) @ (1, 1j) * np.exp(-1j * windows[..., 3]) * HEIGHT / windows[..., 2]
    pixels: Floats = np.stack([turned.real, turned.imag], axis=-1) + MIDDLE
    return pixels


def _in_windows(detections: Floats, windows: Floats) -> Floats:
    """The camera's own movement is part of what is seen to flow."""
    moved, here, before = detections.copy(), windows[:, None], windows[np.arange(len(windows)) ^ 1, None]
    place, size = detections[..., columns.PLACE], detections[..., columns.SIZE, None]
    moved[..., columns.PLACE], moved[..., columns.SIZE, None] = _pixels(place, here), size * HEIGHT / here[..., 2:3]
    jolt = (moved[..., columns.PLACE] - _pixels(place, before)) / moved[..., columns.SIZE, None]
    for first in np.flatnonzero(columns.MIRROR < 0):
        turned = detections[..., first : first + 2] @ (1, 1j) * np.exp(-1j * here[..., 3])
        moved[..., first], moved[..., first + 1] = turned.real, turned.imag
    moved[..., columns.FLOWS] += np.tile(jolt, 3)
    return moved
