"""A whole clip as one picture: MEI, MHI and OFMT, as the OFMT paper defines them, the trajectory, and flow."""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from handflow.arrays import Floats, Image
from handflow.errors import HandflowError
from handflow.motion.flow import DenseFlow, lucas_kanade_lengths
from handflow.motion.pictures import small_grey
from handflow.motion.trajectory import TRACKING_SIDE, drawn, trajectory
from handflow.terms import TemplateKind
from handflow.video.frame import Frame

FRAMES_PER_SECOND = 30
LONGEST_SIDE = 320
CHANGE_THRESHOLD = 15  # The paper's xi, in grey levels.
FLOW_THRESHOLD = 1.0  # Its epsilon, in pixels a thirtieth of a second.
FOREGROUND_WEIGHT = 5  # Its lambda.

Pair = tuple[Image, Image, float]  # Two smoothed grey frames, and the seconds between them.


def motion_template(frames: Iterable[Frame], kind: TemplateKind, longest_side: int = LONGEST_SIDE) -> Image:
    """uint8; grey, except for `flow`, which is RGB."""
    pairs = _pairs(frames, TRACKING_SIDE if kind is TemplateKind.TRAJECTORY else longest_side)
    match kind:
        case TemplateKind.MEI:
            return np.where(_history(pairs) > 0, 255, 0).astype(np.uint8)
        case TemplateKind.MHI:
            return np.asarray(np.ceil(255 * _history(pairs)), np.uint8)
        case TemplateKind.OFMT:
            total = np.asarray(sum(_weighted_flow(*pair, LONGEST_SIDE / longest_side) for pair in pairs))
            # A near hand that passes often would leave nothing but white.
            return cv2.convertScaleAbs(total, alpha=255 / max(255, float(np.percentile(total, 99))))
        case TemplateKind.TRAJECTORY:
            return drawn(trajectory(pairs, FLOW_THRESHOLD * FRAMES_PER_SECOND / LONGEST_SIDE), longest_side)
        case TemplateKind.FLOW:
            return _flow_picture(pairs)


def _pairs(frames: Iterable[Frame], longest_side: int) -> Iterator[Pair]:
    earlier, then, paired = None, -1.0, False
    for frame in frames:
        if frame.seconds - then < 0.9 / FRAMES_PER_SECOND:
            continue
        if earlier is None:
            height, width = frame.image.shape[:2]
            scale = min(1, longest_side / max(width, height))
            size = max(32, round(width * scale)), max(32, round(height * scale))
        later = cv2.GaussianBlur(small_grey(frame.image, size), (5, 5), 0)
        if earlier is not None:
            paired = True
            yield earlier, later, frame.seconds - then
        earlier, then = later, frame.seconds
    if not paired:
        raise HandflowError("the clip is shorter than a thirtieth of a second, so there is no motion to see")


def _history(pairs: Iterable[Pair]) -> Floats:
    """H over tau. With tau as the clip's length and a decay of 1, H is the number of a pixel's last change."""
    last_change, count = np.zeros(()), 0
    for count, (earlier, later, _) in enumerate(pairs, 1):
        last_change = np.where(cv2.absdiff(earlier, later) > CHANGE_THRESHOLD, count, last_change)
    return last_change / count


def _weighted_flow(earlier: Image, later: Image, seconds: float, pixel: float) -> Floats:
    lengths = pixel * lucas_kanade_lengths(earlier, later)
    return np.where(lengths > FLOW_THRESHOLD * seconds * FRAMES_PER_SECOND, FOREGROUND_WEIGHT * lengths, 0)


def _flow_picture(pairs: Iterable[Pair]) -> Image:
    """Each pixel's fastest motion, with direction as hue and speed as brightness."""
    flow, fastest = DenseFlow(), np.zeros((), complex)
    for earlier, later, seconds in pairs:
        velocity = (
            flow.between(earlier, later) @ (1, 1j) / seconds * (cv2.absdiff(earlier, later) > CHANGE_THRESHOLD / 3)
        )
        fastest = np.where(np.abs(velocity) > np.abs(fastest), velocity, fastest)
    speed = np.abs(fastest)
    hsv = np.dstack(
        [np.degrees(np.angle(fastest)) % 360 / 2, np.full(speed.shape, 255), 255 * np.sqrt(speed / max(speed.max(), 1))]
    )
    return cv2.cvtColor(hsv.astype(np.uint8), cv2.COLOR_HSV2RGB)
