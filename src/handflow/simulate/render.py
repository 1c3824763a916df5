"""A scene becomes frames."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from handflow.arrays import Floats, Image
from handflow.motion.pictures import grey
from handflow.simulate.actor import Actor
from handflow.simulate.backdrop import paint_backdrop
from handflow.simulate.camera import NEAREST_METRES, Shot
from handflow.simulate.figure import Capsules, Figure
from handflow.simulate.rng import Rng
from handflow.simulate.scenes import Scene
from handflow.simulate.wardrobe import Look

MOST_BLUR_SAMPLES = 9
_SUBPIXEL_BITS = 4
_LUMA = np.array([[0.299], [0.587], [0.114]])


@dataclass(frozen=True)
class RenderedFrame:
    image: Image  # In the performer's own left and right.
    seconds: float
    hand: Floats  # Where the busier hand is, in picture heights from the middle.
    hand_velocity: Floats  # In picture heights a second, not counting the camera's own motion.


class _Layer:
    """Capsules flattened to lines in the picture: several sets for a frame that is blurred."""

    def __init__(
        self, scene: Scene, size: tuple[int, int], capsules: Capsules, samples: Floats, in_colour: bool
    ) -> None:
        camera, (width, height) = scene.camera, size
        ends = camera.project(capsules.ends) * height + (width / 2, height / 2)
        magnification = camera.magnification(capsules.ends[..., 2]).mean(axis=2)
        radii = capsules.radii * magnification * height
        reach = radii[..., None]
        inside = ((ends.max(axis=2) + reach > 0) & (ends.min(axis=2) - reach < size)).all(axis=2)
        shown = inside & (radii > 0.25) & (magnification < 0.8 * camera.focal / NEAREST_METRES)
        columns = [ends.reshape(*radii.shape, 4) * 2**_SUBPIXEL_BITS, np.maximum(1, 2 * reach - 0.5)]
        colours = capsules.colours if in_colour else capsules.colours @ _LUMA
        columns.append(np.broadcast_to(colours, (len(radii), *colours.shape)))
        lines = np.rint(np.concatenate(columns, axis=2)).astype(np.int32)
        self._lines = [each[keep] for each, keep in zip(lines, shown, strict=True)]
        self._firsts = np.concatenate([[0], np.cumsum(samples)]).tolist()

    def draw(self, picture: Image, frame: int) -> Image:
        samples = self._lines[self._firsts[frame] : self._firsts[frame + 1]]
        if len(samples) == 1 or not any(map(len, samples)):
            return _draw_lines(picture, samples[0], cv2.LINE_AA)
        total = np.zeros(picture.shape, np.float32)
        for lines in samples:
            cv2.accumulate(_draw_lines(picture.copy(), lines, cv2.LINE_AA if len(samples) < 4 else cv2.LINE_8), total)
        return cv2.convertScaleAbs(total, alpha=1 / len(samples))

    def outline(self, frame: int) -> Floats:
        lines: Floats = self._lines[(self._firsts[frame] + self._firsts[frame + 1]) // 2][:, :5]
        return lines


def _draw_lines(picture: Image, lines: Floats, line_type: int) -> Image:
    for x0, y0, x1, y1, thickness, *colour in lines.tolist():
        cv2.line(picture, (x0, y0), (x1, y1), colour, thickness, line_type, _SUBPIXEL_BITS)
    return picture


class _Shadow:
    """The performer's, on the wall behind them."""

    def __init__(self, height: int, rng: Rng) -> None:
        self._offset = np.tile(rng.normal(0, rng.pick((0.1, 0.25)), 2) * height * 2**_SUBPIXEL_BITS, 2)
        self._level, self._softness = int(255 * rng.uniform(0.45, 0.93)), rng.scale(0.003, 0.012) * height

    def cast(self, picture: Image, outlines: Floats) -> Image:
        height, width = picture.shape[:2]
        lines = np.hstack(
            [(outlines[:, :4] + self._offset) / 2, outlines[:, 4:] // 2 + 1, outlines[:, 4:] * 0 + self._level]
        )
        light = _draw_lines(np.full((height // 2, width // 2), 255, np.uint8), lines.astype(int), cv2.LINE_8)
        light = cv2.resize(cv2.GaussianBlur(light, (0, 0), self._softness), (width, height))
        return cv2.multiply(picture, light if picture.ndim == 2 else cv2.merge([light] * 3), scale=1 / 255)


def render(scene: Scene, size: tuple[int, int], in_colour: bool = True) -> Iterator[RenderedFrame]:
    """`size` is a width and height of about the scene's aspect ratio. A scene always gives the same frames."""
    rng = Rng(scene.seed)
    shown, taken = scene.sensor.schedule(scene.seconds, rng)
    times, picture_of_frame = np.unique(taken, return_inverse=True)
    sway = scene.sensor.sway(times, rng)
    hands, velocities = busier_hand(scene, times)
    hands += sway[:, :2]
    for each in (hands, velocities):
        each[times < scene.sensor.cut, 0] *= -1
    pictures = scene.sensor.record(_pictures(scene, size, times, in_colour, rng), times, sway, rng)
    for index, picture in enumerate(pictures):
        for seconds in shown[picture_of_frame == index]:
            yield RenderedFrame(picture, float(seconds), hands[index], velocities[index])


def _hand_motion(scene: Scene, actor: Actor, look: Look, side: int, times: Floats) -> tuple[Floats, Floats]:
    before, now = np.split(
        scene.camera.project(Figure(actor, look, np.concatenate([times - 0.06, times])).tip(side)), 2
    )
    return now, (now - before) / 0.06


def busier_hand(scene: Scene, times: Floats) -> tuple[Floats, Floats]:
    actor, look = scene.people[-1]
    preferred, other = (_hand_motion(scene, actor, look, side, times) for side in (actor.side, -actor.side))
    speeds = [np.linalg.norm(velocity, axis=1, keepdims=True) for _, velocity in (preferred, other)]
    swap = (speeds[1] > 2 * speeds[0] + 0.1) & (not scene.bodiless)
    roll = scene.sensor.roll
    turn = np.array([[roll.real, roll.imag], [-roll.imag, roll.real]])
    return np.where(swap, other[0], preferred[0]) @ turn, np.where(swap, other[1], preferred[1]) @ turn


def _layers(scene: Scene, size: tuple[int, int], times: Floats, in_colour: bool) -> list[list[_Layer]]:
    """For each person."""
    exposure = scene.sensor.exposure_seconds

    def layer(actor: Actor, look: Look, part: Callable[[Figure], Capsules], speeds: Floats) -> _Layer:
        samples = np.clip(np.ceil(speeds * exposure * size[1] / 2), 1, MOST_BLUR_SAMPLES).astype(int)
        moments = np.concatenate(
            [end - exposure * (np.arange(n) + 0.5) / n for end, n in zip(times, samples, strict=True)]
        )
        return _Layer(scene, size, part(Figure(actor, look, moments)), samples, in_colour)

    people = []
    for actor, look in scene.people:
        layers = [] if scene.bodiless else [layer(actor, look, Figure.body, np.zeros(len(times)))]
        for side in (actor.side,) if scene.bodiless else (-actor.side, actor.side):
            speeds = np.linalg.norm(_hand_motion(scene, actor, look, side, times)[1], axis=1)
            layers.append(layer(actor, look, partial(Figure.arm, side=side), speeds))
        people.append(layers)
    return people


def _pictures(scene: Scene, size: tuple[int, int], times: Floats, in_colour: bool, rng: Rng) -> Iterator[Image]:
    backdrop = paint_backdrop(*size, scene.wall, rng)
    if not in_colour:
        backdrop = grey(backdrop)
    people = _layers(scene, size, times, in_colour)
    shadow = _Shadow(size[1], rng) if rng.odds(0.4 if scene.camera.shot is Shot.FIRST_PERSON else 0.25) else None
    for frame in range(len(times)):
        if shadow:
            picture = shadow.cast(backdrop, np.vstack([layer.outline(frame) for layer in people[-1]]))
        else:
            picture = backdrop.copy()
        for layers in people:
            for layer in layers:
                picture = layer.draw(picture, frame)
        yield picture
