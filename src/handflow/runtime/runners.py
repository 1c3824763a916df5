"""The two ways to run a model file of format 1: a step at a time, or on whole clips."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import partial

import numpy as np

from handflow.errors import UnfitGraphError
from handflow.motion.clip_inputs import CLIP_INPUTS_NAME
from handflow.motion.inputs import INPUTS_NAME, SHORTEST_STEP_SECONDS
from handflow.parallel import threads
from handflow.runtime.graph import OpenGraph
from handflow.runtime.model_file import Manifest, ModelFile
from handflow.runtime.picture_events import PictureSession
from handflow.runtime.steps import StepSession, read_through
from handflow.runtime.windows import WindowSession, clip_scores
from handflow.terms import NONE, View
from handflow.video.frame import Frame

# The network forgets a gesture after some seconds, so a clip that runs on is judged from just after its last event.
MEMORY_SECONDS, SETTLING_SECONDS = 4.0, 1.0


class StepRunner:
    INPUTS, RUNS_ON_LOADING = INPUTS_NAME, True
    SPACING_SECONDS = SHORTEST_STEP_SECONDS

    def __init__(self, file: ModelFile, open_graph: OpenGraph) -> None:
        manifest, graphs = file.manifest, file.graphs
        self._manifest = manifest
        self._graphs = {name: open_graph(content, 1) for name, content in graphs.items()}  # Too small to share out.
        trial = read_through(StepSession(self._graphs, flip=False), trial_frames())[-1]
        check_scores(trial.event.shape, manifest)
        sound = all(np.isfinite(each).all() for each in trial[:4])
        if not sound or (trial.summary.shape, trial.timing.shape, trial.hand.shape) != (trial.event.shape, (2,), (3,)):
            raise ValueError("its outputs are not those of a step")

    def session(self, view: View, thresholds: Mapping[str, float]) -> PictureSession:
        return PictureSession(self._manifest, thresholds, StepSession(self._graphs, view.reverses_sides), view)

    def scores(self, frames: Iterable[Frame], view: View) -> dict[str, float]:
        session = self.session(view, self._manifest.thresholds)
        fired_at, settled, seconds = math.inf, session.summaries[0], 0.0
        for frame in frames:
            seconds, events = frame.seconds, session.take(frame)
            del frame  # So that the decoder can use its buffer for the next one.
            if events:
                fired_at = seconds
            if 0 <= seconds - fired_at < SETTLING_SECONDS:
                settled = session.summaries[0]
        session.finish(seconds)
        scores = session.summaries[0]
        return settled if seconds - fired_at > MEMORY_SECONDS and scores[NONE] > settled[NONE] else scores


class ClipRunner:
    INPUTS, RUNS_ON_LOADING = CLIP_INPUTS_NAME, False  # It is too slow for a trial.
    SPACING_SECONDS = 0.0

    def __init__(self, file: ModelFile, open_graph: OpenGraph) -> None:
        manifest, graphs = file.manifest, file.graphs
        self._manifest, self._graph = manifest, open_graph(graphs["clip"], threads())
        wanted = [(name, list(each.shape)) for name, each in manifest.clip.items()]
        if list(self._graph.shapes.items()) != wanted or not manifest.window_seconds:
            raise ValueError("its inputs are not those of the manifest")
        self._window_seconds = manifest.window_seconds
        for shape in self._graph.output_shapes.values():
            check_scores(shape, manifest)

    def session(self, view: View, thresholds: Mapping[str, float]) -> PictureSession:
        inputs, labels = self._manifest.clip, len(self._manifest.labels)
        follower = WindowSession(self._graph, inputs, self._window_seconds, labels, view.reverses_sides)
        return PictureSession(self._manifest, thresholds, follower, view)

    def scores(self, frames: Iterable[Frame], view: View) -> dict[str, float]:
        values = clip_scores(self._graph, self._manifest.clip, frames, view.reverses_sides)
        return dict(zip(self._manifest.labels, values.tolist(), strict=True))


def check_scores(shape: Sequence[int], manifest: Manifest) -> None:
    (count,) = shape
    if count != len(manifest.labels):
        raise UnfitGraphError(f"is damaged: it scores {count} labels, not {len(manifest.labels)}")


def trial_frames() -> list[Frame]:
    """Enough change to run every graph once, so that a damaged one is found on loading."""
    pictures = np.zeros((2, 32, 32, 3), np.uint8)
    pictures[1, 8:16, 8:16] = 255
    return [Frame(index / 4, partial(np.copy, picture)) for index, picture in enumerate(pictures)]
