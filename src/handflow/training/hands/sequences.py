"""What the event head learns from: the tracker's own output, on rendered video or on noisy true detections."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from handflow.arrays import Arrays, Floats
from handflow.runtime.graph import Graph
from handflow.runtime.hands import detections as columns
from handflow.runtime.hands import tracks
from handflow.runtime.hands.following import STILL_HAND_SECONDS, TrackingSession
from handflow.runtime.hands.tracks import Tracker
from handflow.simulate.camera import Shot
from handflow.simulate.gestures import vocabulary
from handflow.simulate.performance import Span
from handflow.simulate.rigged.renderer import Renderer, Shots
from handflow.simulate.rigged.scene import RiggedScene
from handflow.simulate.rigged.staging import commands_scene, everyday_scene
from handflow.simulate.rng import Rng
from handflow.simulate.sensor import Sensor
from handflow.terms import NONE
from handflow.training.hands.truth import true_detections
from handflow.video.frame import Frame

LABELS = (NONE, *(gesture.label for gesture in vocabulary("commands")))
GESTURING_SHARE = 0.55
RATES = {15.0: 10, 12.5: 3, 12.0: 3, 10.0: 1.5, 16.0: 1, 20.0: 1, 8.0: 0.4}
HEIGHTS = {Shot.CLOSE: (100, 160), Shot.MEDIUM: (160, 240), Shot.FAR: (240,), Shot.FIRST_PERSON: (160,)}
# Round the moment when a gesture can be recognised: when it may fire, when it must have, and when it must be over.
EARLY_SHARE, LATE_SECONDS, FADING_SECONDS = 0.4, 0.28, 0.3
# What is asked of a step, beside that no other label fires. In a CHANCE, the gesture's own fires at least once.
FREE, CHANCE, GOING_ON = range(3)
# As the detector errs on rendered pairs, for each column of a hand's shape: its usual value, how much of a departure
# from that is seen, and the spread of the error.
SHAPE_ERRORS = np.array(
    [
        *[(0, 0.65, 0.3), (-0.4, 0.65, 0.3)],  # Tip
        *[(0, 0.65, 0.6), (1, 0.85, 0.7)],  # Elbow
        *[(0, 0.9, 0.65), (-1.5, 0.9, 0.7)],  # Neck
        *[(0, 0.5, 0.2), (-0.3, 0.8, 0.2), (-0.4, 0.45, 0.2)],  # Axis
        *[(0, 0.45, 0.3), (0.1, 0.25, 0.15), (-0.3, 0.55, 0.3)],  # Normal
        *[(0.8, 0.2, 0.1), (0.7, 0.2, 0.1), (0.4, 0.4, 0.1)],  # Extension, and how far ahead
    ]
)


def filmed(renderer: Renderer, scene: RiggedScene, rng: Rng) -> tuple[Iterator[Frame], Floats]:
    """The frames that some camera gives, and when each one's picture was taken."""
    sensor = _sensor(scene, rng)
    shown, taken = sensor.schedule(scene.seconds, rng)
    height, sway = rng.pick(HEIGHTS[scene.camera.shot]), sensor.sway(taken, rng)
    windows = np.column_stack([sway[:, :2], np.ones(len(sway)), 0.7 * sway[:, 2] + np.angle(sensor.roll)])
    width = 4 * round(height * scene.camera.aspect / 4)
    frames = renderer.render(scene, Shots(taken, sensor.exposure_seconds, windows, width, height, supersampling=1))
    recorded = replace(sensor, roll=1).record((each[..., :3].copy() for each in frames), shown, 0 * sway, rng)
    return (Frame(seconds, picture.view) for seconds, picture in zip(shown.tolist(), recorded, strict=True)), taken


def rendered_sequences(renderer: Renderer, detector: Graph, rng: Rng) -> Arrays:
    scene, follower = _scene(rng), TrackingSession(detector)
    frames, taken = filmed(renderer, scene, rng)
    steps = ((index, follower.tracker) for index, frame in enumerate(frames) if follower.step(frame))
    return _sequences(scene, _truth(scene, taken), steps, rng)


def traced_sequences(rng: Rng) -> Arrays:
    """Many times cheaper than rendering, and free of any one detector's habits."""
    scene = _scene(rng)
    times = np.unique(_sensor(scene, rng).schedule(scene.seconds, rng)[1])
    truth = _truth(scene, times)
    noisy, tracker = _spoilt(truth, rng), Tracker()

    def steps() -> Iterator[tuple[int, Tracker]]:
        flows, stillness = 0 * noisy[0, :, columns.CHANGES], rng.scale(0.003, 0.05)
        for index, (seconds, rows) in enumerate(zip(times.tolist(), noisy, strict=True)):
            flows = rows[:, columns.CHANGES] = flows + rows[:, columns.CHANGES]
            moves = np.abs(truth[index, :, columns.FLOWS]).max() > stillness
            if seconds - tracker.seconds >= (tracker.spacing_seconds if moves else STILL_HAND_SECONDS):
                tracker.update(sorted(rows.tolist(), reverse=True), seconds)
                flows = 0 * flows
                yield index, tracker

    return _sequences(scene, truth, steps(), rng)


def _scene(rng: Rng) -> RiggedScene:
    return (commands_scene if rng.odds(GESTURING_SHARE) else everyday_scene)(rng)


def _sensor(scene: RiggedScene, rng: Rng) -> Sensor:
    hand_held = rng.odds(0.8 if scene.first_person else 0.1)
    sensor = replace(Sensor.any(rng, hand_held, rng.weighted(RATES), scene.camera.aspect), bars=(0, 0))
    return sensor.with_mishap(scene.seconds, rng) if not scene.spans and rng.odds(0.12) else sensor


def _truth(scene: RiggedScene, times: Floats) -> Floats:
    hands = scene.hands([person.at(times) for person in scene.people])
    truth = true_detections(hands, np.maximum(np.arange(len(times)) - 1, 0))
    inside = (np.abs(hands.landmarks[..., :2]) < (scene.camera.aspect / 2, 0.5)).all(axis=-1).mean(axis=-1)
    truth[..., columns.SCORE] = inside * (hands.depth > 0.1)
    if scene.first_person:
        truth[..., columns.NECK] = truth[..., columns.BODY_FLOW] = 0
    return truth


def _spoilt(truth: Floats, rng: Rng) -> Floats:
    """A detector errs more on small, fast and half-hidden hands, for several steps on end, and hedges when unsure."""
    steps, hands, width = truth.shape
    speed = np.linalg.norm(truth[..., columns.FLOW], axis=-1, keepdims=True)
    size, inside = truth[..., columns.SIZE, None], truth[..., columns.SCORE, None]
    spells = np.exp(0.35 * rng.wander(steps, hands, 8))[..., None]
    trouble = rng.scale(0.3, 1.3) * spells * (0.7 + 0.012 / size + 0.6 * np.minimum(speed, 2) + 1.5 * (1 - inside))
    trouble = np.minimum(trouble, 3)
    lasting = rng.wander(steps, hands * width, rng.uniform(3, 12)).reshape(truth.shape)
    # Two pictures that are alike give the same errors.
    errors = trouble * (0.75 * lasting + np.minimum(0.3 + 2 * speed, 0.8) * rng.normal(size=truth.shape))
    noisy, trust = truth.copy(), np.exp(-0.45 * trouble * np.exp(0.4 * lasting))
    noisy[..., columns.PLACE] += 0.22 * errors[..., columns.PLACE] * size
    noisy[..., columns.SIZE] *= np.exp(0.12 * errors[..., columns.SIZE] + rng.normal(0, 0.12))
    flow = truth[..., columns.FLOW] * trust[..., columns.FLOW] + errors[..., columns.FLOW] * (0.012 + 0.22 * speed)
    noisy[..., columns.CHANGES] *= rng.uniform(0, 0.3)
    own = truth[..., columns.TIP_FLOW] - truth[..., columns.FLOW]
    noisy[..., columns.FLOW], noisy[..., columns.TIP_FLOW] = flow, 1.12 * flow + own * rng.uniform(0, 0.5)
    usual, kept, spread = SHAPE_ERRORS.T
    shape = usual + (truth[..., columns.SHAPE] - usual) * kept**trouble
    noisy[..., columns.SHAPE] = shape + spread * errors[..., columns.SHAPE]
    sureness = rng.uniform(0.75, 1, (hands, 1)) - 0.2 * trouble + 0.11 * errors[..., :1]
    noisy[..., :1] = np.clip(sureness, 0, 0.95) * (inside > rng.uniform(0.2, 0.5))
    return noisy


def _sequences(scene: RiggedScene, truth: Floats, steps: Iterator[tuple[int, Tracker]], rng: Rng) -> Arrays:
    """The tracks end to end."""
    rows = defaultdict(list)
    for index, tracker in steps:
        observations = tracker.observations(scene.camera.aspect, scene.first_person)
        for track, observation in zip(tracker.slots, observations, strict=True):
            if track:
                rows[track.id].append((tracker.seconds, index, observation))
    parts = []
    for each in rows.values():
        times, indices, seen = map(np.array, zip(*each, strict=True))
        hand = truth[indices, scene.acting_hand]
        gap = np.linalg.norm(seen[:, columns.PLACE] - hand[:, columns.PLACE], axis=1) / hand[:, columns.SIZE]
        parts.append((times, seen, (gap < 1.8) & (seen[:, columns.SCORE] > 0)))
    targets = _targets(scene.spans, [(times, on_hand) for times, _, on_hand in parts])
    kept = [
        (seen, target)
        for (_, seen, _), target in zip(parts, targets, strict=True)
        # Most tracks are of a hand at rest, and one in five of those is plenty.
        if target.any() or np.abs(seen[:, tracks.FROM_ANCHORS]).max() > 0.6 or rng.odds(0.2)
    ]
    return {
        "observations": np.concatenate([np.zeros((0, tracks.OBSERVED)), *(seen for seen, _ in kept)]).astype(
            np.float16
        ),
        "targets": np.concatenate([np.zeros((0, 4)), *(target for _, target in kept)]).astype(np.float16),
    }


def _targets(spans: Sequence[Span], followed: Sequence[tuple[Floats, Floats]]) -> list[Floats]:
    """For each step of each track: the label that may fire, what is asked, and the seconds since its start and end."""
    targets = [np.zeros((len(times), 4)) for times, _ in followed]
    for span in spans:
        first = span.recognisable - EARLY_SHARE * min(span.recognisable - span.start, 0.8)
        during = [times[on_hand & (times >= span.start) & (times <= span.end)] for times, on_hand in followed]
        covered = [np.ptp(each) if len(each) > 1 else 0 for each in during]
        for (times, _), target, seen, seconds in zip(followed, targets, during, covered, strict=True):
            if not len(seen):
                continue
            allowed = (times >= first) & (times <= span.end + LATE_SECONDS + FADING_SECONDS)
            target[allowed] = LABELS.index(span.label), FREE, 0, 0
            target[allowed, 2:] = np.maximum(times[allowed, None] - (span.start, span.end), 0)
            # A hand that the tracker hardly saw would teach the head to guess.
            if seconds == max(covered) and seconds >= 0.25 * (span.recognisable - span.start):
                goes_on = span.end > span.recognisable + 0.01
                due = span.recognisable + LATE_SECONDS * (1 + goes_on)
                target[allowed & (times <= due), 1] = CHANCE
                target[(times > due) & (times <= min(span.end, seen[-1])), 1] = GOING_ON
    return targets
