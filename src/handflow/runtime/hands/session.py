"""Models that share one detector, run along one video."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from handflow.arrays import Floats, Image
from handflow.motion.inputs import SHORTEST_STEP_SECONDS
from handflow.runtime.events import Event, Hand
from handflow.runtime.graph import Graph, OpenGraph
from handflow.runtime.hands.decoding import EventDecoder
from handflow.runtime.hands.detections import CANDIDATES, COLUMNS, HEIGHT, MOST_HANDS, WIDTH
from handflow.runtime.hands.following import TrackingSession
from handflow.runtime.hands.fusion import FusedReader
from handflow.runtime.hands.photos import hands_in
from handflow.runtime.hands.readers import HandScores, MovementReader, PoseReader, Reader, look_at
from handflow.runtime.hands.tracks import OBSERVED, Track
from handflow.runtime.model_file import Manifest, ModelFile
from handflow.runtime.runners import StepRunner, check_scores
from handflow.runtime.steps import StepSession
from handflow.terms import View
from handflow.video.frame import Frame

CLOSING_STEPS, CLOSING_STEP_SECONDS = 5, 1 / 15
MOVING_PALMS_A_SECOND = 0.7
WORTH_DECODING = 0.02  # Of the probability that is not `none`'s.


class HandModel:
    """One model file's networks, beside its detector."""

    INPUTS, RUNS_ON_LOADING = "hands-1", True
    SPACING_SECONDS = SHORTEST_STEP_SECONDS

    def __init__(self, file: ModelFile, open_graph: OpenGraph) -> None:
        manifest, contents = file.manifest, file.graphs
        graphs = {name: open_graph(content, 1) for name, content in contents.items()}
        self.manifest, self.detector = manifest, graphs["detector"]
        self._head, self.classifier = graphs.get("head"), graphs.get("classifier")
        self._motion = graphs.get("step")
        if self._motion:
            StepRunner(replace(file, graphs={"step": contents["step"]}), open_graph)  # It checks the graph.
        (detections,) = self.detector.run(np.zeros((2, HEIGHT, WIDTH, 3), np.uint8))
        if self._head:
            scores, timing, state = self._head.run(
                np.zeros((MOST_HANDS, OBSERVED), np.float32), self._head.zeros("state")
            )
            is_sound = timing.shape == (MOST_HANDS, 2) and list(state.shape) == self._head.shapes["state"]
            is_sound &= scores.shape[:-1] == state.shape[1:2] == (MOST_HANDS,)
        else:
            scores, is_sound = (
                look_at(graphs["classifier"], np.zeros((HEIGHT, WIDTH, 3), np.uint8), 0j, 0.1).scores,
                True,
            )
        if not (
            is_sound
            and detections.shape == (CANDIDATES, COLUMNS)
            and np.isfinite([*detections.flat, *scores.flat]).all()
        ):
            raise ValueError("its outputs are not those of a hand model")
        check_scores(scores.shape[-1:], manifest)

    def reader(self, view: View) -> Reader:
        if self._head and self._motion:
            motion = StepSession({"step": self._motion}, view.reverses_sides)
            return FusedReader(MovementReader(self._head, view), motion)
        if self._head:
            return MovementReader(self._head, view)
        assert self.classifier
        return PoseReader(self.classifier)

    def photo_scores(self, photo: Image) -> dict[str, float]:
        """Of the hand that shows a pose most clearly, since the other is usually idle."""
        assert self.classifier
        hands = [hand.scores for hand in hands_in(photo, self.detector, self.classifier)]
        return self.manifest.by_label(max(hands, key=lambda scores: scores[1:].max(), default=None))


@dataclass
class _Recogniser:
    manifest: Manifest
    reader: Reader
    decoder: EventDecoder
    latest: dict[Track, Floats]
    fired: tuple[Track, int, float] | None = None  # The last event's hand, label and time.
    summary: Floats | None = None  # The scores at that event's peak or, before any, at the nearest thing to one.


class HandSession:
    def __init__(self, detector: Graph, models: Mapping[HandModel, Mapping[str, float]], view: View) -> None:
        """Each model comes with the thresholds of the labels that it may fire."""
        self._follower, self._first_seconds = TrackingSession(detector), 0.0
        self._recognisers = [
            _Recogniser(
                model.manifest,
                model.reader(view),
                EventDecoder(thresholds, model.manifest.lulls, model.manifest.repeating),
                {},
            )
            for model, thresholds in models.items()
        ]
        self.stepped_at: float | None = None

    def take(self, frame: Frame) -> list[Event]:
        if not self._follower.step(frame):
            return []
        if self.stepped_at is None:
            self._first_seconds = frame.seconds
        self.stepped_at = frame.seconds
        return self._recognise(frame, frame.seconds)

    def follow_closely(self) -> None:
        """A pointer needs every step, however slowly the hand moves."""
        self._follower.skips_slow_hands = False

    def finish(self, seconds: float) -> list[Event]:
        """The hands are taken to stop where they are."""
        events = []
        for _ in range(CLOSING_STEPS * (self.stepped_at is not None)):
            self._follower.tracker.hold(CLOSING_STEP_SECONDS)
            events += self._recognise(None, seconds)
        return events

    @property
    def scores(self) -> list[dict[str, float]]:
        return [
            each.manifest.by_label(min(each.latest.values(), key=lambda scores: scores[0], default=None))
            for each in self._recognisers
        ]

    @property
    def summaries(self) -> list[dict[str, float]]:
        return [each.manifest.by_label(each.summary) for each in self._recognisers]

    @property
    def hands(self) -> list[Hand]:
        return [self._hand(track) for track in self._reported()]

    @property
    def moving_hand(self) -> tuple[float, float] | None:
        track = max(self._reported(), key=lambda each: abs(each.velocity), default=None)
        if track is None or abs(track.velocity) < MOVING_PALMS_A_SECOND:
            return None
        hand = self._hand(track)
        return hand.x, hand.y

    def poses_in(self, frame: Frame, model: HandModel) -> dict[int, dict[str, float]]:
        """What each hand shows in this step's frame, even as it moves. One that is too blurred to tell is left out."""
        assert model.classifier
        poses: dict[int, dict[str, float]] = {}
        for track in self._reported():
            if not track.is_raised:
                poses[track.id] = {}
            elif (look := look_at(model.classifier, frame.image, track.place, track.size)).is_hand > 0.5:
                centred = look_at(model.classifier, frame.image, look.place, look.size)
                poses[track.id] = model.manifest.by_label(centred.scores)
        return poses

    def _reported(self) -> list[Track]:
        tracker = self._follower.tracker
        return sorted((each for each in tracker.tracks if each.is_reported(tracker.seconds)), key=lambda each: each.id)

    def _hand(self, track: Track) -> Hand:
        x, y = track.place.real / self._follower.aspect, track.place.imag
        return Hand(track.id, min(max(0.5 + x, 0), 1), min(max(0.5 + y, 0), 1), track.size)

    def _recognise(self, frame: Frame | None, at: float) -> list[Event]:
        events, tracker = [], self._follower.tracker
        for each in self._recognisers:
            each.latest = {track: scores for track, scores in each.latest.items() if track in tracker.slots}
            for read in each.reader.read(self._follower, frame):
                each.latest[read.track] = read.scores
                if read.scores[0] < 1 - WORTH_DECODING and (event := self._decode(each, read, at)):
                    events.append(event)
        return events

    def _decode(self, recogniser: _Recogniser, read: HandScores, at: float) -> Event | None:
        manifest, seconds = recogniser.manifest, self._follower.tracker.seconds
        scores = manifest.by_label(read.scores)
        label = recogniser.decoder.fires(read.track, scores, seconds)
        if label:
            recogniser.fired, recogniser.summary = (read.track, manifest.labels.index(label), seconds), read.scores
        elif recogniser.summary is None or (not recogniser.fired and read.scores[0] < recogniser.summary[0]):
            recogniser.summary = read.scores
        elif recogniser.fired:
            track, index, _ = recogniser.fired
            if track is read.track and read.scores[index] > recogniser.summary[index]:
                recogniser.summary = read.scores
        if not label:
            return None
        hand, start = self._hand(read.track), min(max(read.start, self._first_seconds), at)
        return Event(label, scores[label], start, min(max(start, read.end), at), at, hand.id, hand.x, hand.y)
