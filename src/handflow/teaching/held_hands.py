"""Photos, and clips of a held hand, become descriptions of the hand's shape."""

import numpy as np

from handflow.arrays import Floats, Image
from handflow.datasets.clips import Clip
from handflow.motion.pictures import small_grey
from handflow.runtime.graph import Graph
from handflow.runtime.hands import detections as columns
from handflow.runtime.hands.following import TrackingSession
from handflow.runtime.hands.photos import hands_in
from handflow.runtime.hands.readers import STEADY_PALMS, look_at
from handflow.simulate.rng import Rng

VARIATIONS = 40
SHIFT_PALMS, ZOOM, TURN_RADIANS = 0.12, 0.1, 0.17
SURE_HAND = 0.2
STILL_SHARE, STILL_LEVELS = 0.04, 20  # Of the pixels, and how much they may change.
STEADY_SHARE = 0.9  # Of the frames.


def held_picture(clip: Clip, detector: Graph) -> Image | None:
    """A photo, or the middle frame of a clip in which a raised hand, and all else, keeps still for the middle half."""
    if clip.is_photo:
        return next(clip.frames()).image
    times, smalls = map(
        np.array, zip(*((f.seconds, small_grey(f.rough, (48, 36))) for f in clip.frames()), strict=True)
    )
    half = slice(len(times) // 4, -(len(times) // 4) or None)
    times, smalls, middle = times[half], smalls[half], len(times[half]) // 2
    if (np.abs(smalls.astype(int) - smalls[middle]) > STILL_LEVELS).mean(axis=(1, 2)).max() > STILL_SHARE:
        return None
    follower, steps, picture = TrackingSession(detector), [], None
    for frame in clip.frames():
        follower.step(frame)
        hands = [each for each in follower.tracker.tracks if each.is_raised and each.is_reported(frame.seconds)]
        hand = min(hands, key=lambda each: each.place.imag, default=None)
        steps.append(
            (hand.place + complex(*hand.detection[columns.TIP]) * hand.size, hand.size) if hand else (np.nan,) * 2
        )
        picture = frame.image.copy() if frame.seconds == times[middle] else picture
    tips, sizes = map(np.array, zip(*steps[half], strict=True))
    return picture if (np.abs(tips - tips[middle]) < STEADY_PALMS * sizes).mean() >= STEADY_SHARE else None


def shapes_in(picture: Image, detector: Graph, classifier: Graph, rng: Rng) -> Floats | None:
    """Of its raised hand, cut out in many ways and as either hand. None if it shows no hand."""
    hands = [hand for hand in hands_in(picture, detector, classifier) if hand.is_hand > SURE_HAND]
    if not hands:
        return None
    # The other hand is usually lower, and shows no shape that the classifier knows.
    hand = max(hands, key=lambda each: each.is_hand * (1 - each.scores[0] / 2) - each.place.imag / 4)
    looks = (
        look_at(
            classifier,
            picture,
            hand.place + hand.size * complex(*rng.normal(0, SHIFT_PALMS, 2)),
            hand.size * np.exp(rng.normal(0, ZOOM)),
            mirrored=bool(number % 2),
            radians=rng.normal(0, TURN_RADIANS),
        )
        for number in range(VARIATIONS)
    )
    return np.stack([look.shape for look in looks])
