"""Everything but the people, as flat cards in the picture: the room, furniture, screens, pets and insects."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from handflow.arrays import Floats, Image
from handflow.simulate.camera import Camera, Shot
from handflow.simulate.chance import Chance
from handflow.simulate.rigged.photos import Photos, any_colour, clutter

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


def wandering(middle: Floats, size: Floats, period_seconds: float, seconds: float, chance: Chance) -> Course:
    rate = 50
    rows = middle + size * chance.wander(int(seconds * rate) + 2, len(middle), max(2, period_seconds * rate))
    return lambda times: np.stack([np.interp(times * rate, np.arange(len(rows)), each) for each in rows.T], axis=1)


def furnish(camera: Camera, seconds: float, photos: Photos | None, harsh: bool, chance: Chance) -> list[Card]:
    """The room comes first."""

    def picture() -> Image:
        return photos.scenery(chance) if photos else clutter(chance)

    def tint() -> Floats:
        return chance.normal(1, 0.05, 3) * chance.uniform(0.55, 1.25)

    person = 0.6 if camera.shot is Shot.FIRST_PERSON else float(camera.position[2])
    wall, room, zoom = person + chance.scale(0.4, 3), picture(), chance.scale(0.4, 1.1)
    part = *chance.uniform(0.3, 0.7, 2), chance.sign() * 3 * zoom * len(room) / room.shape[1], 3 * zoom
    cards = [
        Card(
            room,
            np.array([3.0, 3.0]),
            fixed(0, 0, chance.normal(0, 0.04), wall + 3 * chance.odds(0.6)),
            fixed(*part),
            tint(),
        )
    ]
    if not harsh:
        return cards
    anywhere = np.array([camera.aspect, 1]) / 2
    if camera.shot in (Shot.MEDIUM, Shot.FAR) and chance.odds(0.25):  # A table hides the legs.
        top = float(camera.project(np.array([0, chance.uniform(0.42, 0.7), 0.2]))[1])
        place = fixed(chance.normal(0, 0.3), top + 0.5, chance.normal(0, 0.04), person - 0.25)
        cards.append(
            Card(picture(), np.array([chance.uniform(0.4, 1.5), 0.5]), place, fixed(0.5, 0.8, 0.4, 0.2), tint())
        )
    for _ in range(chance.poisson(0.45)):
        middle = np.array([*chance.uniform(-anywhere, anywhere), 0, wall - 0.05])
        size, shown, roundness = chance.scale(0.06, 0.35) * chance.uniform(0.6, 1.4, 2), picture(), 0.0
        place, showing, colour = fixed(*middle), fixed(0.5, 0.5, 0.3, 0.3), tint()
        match chance.weighted({"screen": 2, "pet": 3, "insect": 1, "curtain": 1}):
            case "screen":
                pans = np.array([0.2, 0.1, 0.06, 0.06])
                showing = wandering(np.array([0.5, 0.5, 0.3, 0.3]), pans, chance.scale(0.1, 2), seconds, chance)
            case "pet":
                if photos and chance.odds(0.6):
                    shown = photos.read(chance.pick(photos.named("pets" if chance.odds(0.7) else "faces")))
                middle[3], roundness = chance.pick((person - 0.3, wall - 0.1)), 1.0
                size *= 0.6
                place = wandering(middle, np.array([0.6, 0.12, 0.3, 0]), chance.scale(0.6, 3), seconds, chance)
            case "insect":
                size, roundness, middle[3], colour = size * chance.scale(0.06, 0.4), 1.0, 0.15, any_colour(chance) * 3
                place = wandering(middle, np.array([0.5, 0.4, 2, 0]), chance.scale(0.15, 0.8), seconds, chance)
            case _:
                size[1] = 0.6
                place = wandering(middle, np.array([0.03, 0, 0.04, 0]), chance.uniform(0.4, 1.2), seconds, chance)
        cards.append(Card(shown, size, place, showing, colour, roundness))
    return cards
