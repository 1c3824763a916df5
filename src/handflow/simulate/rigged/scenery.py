"""Everything but the people, as flat cards in the picture: the room, furniture, screens, pets and insects."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from handflow.arrays import Floats, Image
from handflow.simulate.camera import Camera, Shot
from handflow.simulate.rigged.photos import Photos, any_colour, clutter
from handflow.simulate.rng import Rng

Course = Callable[[Floats], Floats]  # From times to a row for each.


@dataclass(frozen=True)
class Card:
    picture: Image
    half_size: Floats  # In picture heights.
    place: Course  # Its middle, its angle and its depth.
    part: Course  # The middle and the half size of what it shows, in shares of its picture.
    tint: Floats
    roundness: float = 0.0  # 0 leaves it a rectangle, and 1 makes it an ellipse.


def fixed(*values: float) -> Course:
    return lambda times: np.tile(values, (len(times), 1))


def wandering(middle: Floats, size: Floats, period_seconds: float, seconds: float, rng: Rng) -> Course:
    rate = 50
    rows = middle + size * rng.wander(int(seconds * rate) + 2, len(middle), max(2, period_seconds * rate))
    return lambda times: np.stack([np.interp(times * rate, np.arange(len(rows)), each) for each in rows.T], axis=1)


def furnish(camera: Camera, seconds: float, photos: Photos | None, harsh: bool, rng: Rng) -> list[Card]:
    """The room comes first."""

    def picture() -> Image:
        return photos.scenery(rng) if photos else clutter(rng)

    def tint() -> Floats:
        return rng.normal(1, 0.05, 3) * rng.uniform(0.55, 1.25)

    person = 0.6 if camera.shot is Shot.FIRST_PERSON else float(camera.position[2])
    wall, room, zoom = person + rng.scale(0.4, 3), picture(), rng.scale(0.4, 1.1)
    part = *rng.uniform(0.3, 0.7, 2), rng.sign() * 3 * zoom * len(room) / room.shape[1], 3 * zoom
    cards = [
        Card(
            room,
            np.array([3.0, 3.0]),
            fixed(0, 0, rng.normal(0, 0.04), wall + 3 * rng.odds(0.6)),
            fixed(*part),
            tint(),
        )
    ]
    if not harsh:
        return cards
    anywhere = np.array([camera.aspect, 1]) / 2
    if camera.shot in (Shot.MEDIUM, Shot.FAR) and rng.odds(0.25):  # A table hides the legs.
        top = float(camera.project(np.array([0, rng.uniform(0.42, 0.7), 0.2]))[1])
        place = fixed(rng.normal(0, 0.3), top + 0.5, rng.normal(0, 0.04), person - 0.25)
        cards.append(Card(picture(), np.array([rng.uniform(0.4, 1.5), 0.5]), place, fixed(0.5, 0.8, 0.4, 0.2), tint()))
    for _ in range(rng.poisson(0.45)):
        middle = np.array([*rng.uniform(-anywhere, anywhere), 0, wall - 0.05])
        size, shown, roundness = rng.scale(0.06, 0.35) * rng.uniform(0.6, 1.4, 2), picture(), 0.0
        place, showing, colour = fixed(*middle), fixed(0.5, 0.5, 0.3, 0.3), tint()
        match rng.weighted({"screen": 2, "pet": 3, "insect": 1, "curtain": 1}):
            case "screen":
                pans = np.array([0.2, 0.1, 0.06, 0.06])
                showing = wandering(np.array([0.5, 0.5, 0.3, 0.3]), pans, rng.scale(0.1, 2), seconds, rng)
            case "pet":
                if photos and rng.odds(0.6):
                    shown = photos.read(rng.pick(photos.named("pets" if rng.odds(0.7) else "faces")))
                middle[3], roundness = rng.pick((person - 0.3, wall - 0.1)), 1.0
                size *= 0.6
                place = wandering(middle, np.array([0.6, 0.12, 0.3, 0]), rng.scale(0.6, 3), seconds, rng)
            case "insect":
                size, roundness, middle[3], colour = size * rng.scale(0.06, 0.4), 1.0, 0.15, any_colour(rng) * 3
                place = wandering(middle, np.array([0.5, 0.4, 2, 0]), rng.scale(0.15, 0.8), seconds, rng)
            case _:
                size[1] = 0.6
                place = wandering(middle, np.array([0.03, 0, 0.04, 0]), rng.uniform(0.4, 1.2), seconds, rng)
        cards.append(Card(shown, size, place, showing, colour, roundness))
    return cards
