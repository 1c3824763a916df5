"""The pretrained assets, in the form in which teaching runs them without torch."""

import io
from pathlib import Path

import numpy as np
import torch

from handflow.files import write_together
from handflow.motion.inputs import MotionReader
from handflow.networks.segmenter import WINDOW_STEPS, SegmenterWindow
from handflow.networks.step import Recogniser, StreamStep
from handflow.networks.stream import STATE, MotionEncoder
from handflow.runtime.graph import SIGNATURES, Graph
from handflow.runtime.steps import Reading
from handflow.runtime.taught.session import Seen
from handflow.runtime.taught.strokes import StrokeDetector
from handflow.teaching.examples import STROKE_GRAPHS, apart, rows_of
from handflow.teaching.movements import EVERYDAY_STROKES
from handflow.training.export import graph_of, step_graph
from handflow.training.heads.assets import Assets
from handflow.training.heads.pretrained_head import CLASSES
from handflow.training.heads.sequences import Encoded

LEAST_CONFIDENCE = 0.45  # A stroke with less sets no threshold.


@torch.no_grad()
def write_stroke_graphs(folder: Path, encoder: MotionEncoder, assets: Assets) -> None:
    recogniser, reader = Recogniser(list(map(str, range(CLASSES)))), MotionReader()
    recogniser.head = assets.head
    reader.read(np.zeros((48, 64), np.uint8), 0)
    still = reader.freeze()[0]
    features = encoder.eval()(torch.tensor(still.maps)[None].float(), torch.tensor(still.context)[None]).features
    window = SegmenterWindow(assets.segmenter, features)
    segmenter = graph_of(window, [features.repeat(WINDOW_STEPS, 1)], *SIGNATURES["segmenter"])
    graph, everyday = Graph(segmenter), io.BytesIO()
    rows = rows_of([seen for scene in assets.everyday for seen in _surest(scene, recogniser, graph)])
    rows["embeddings"] = np.rint(255 * rows["embeddings"]).astype(np.uint8)
    np.savez_compressed(everyday, allow_pickle=False, scenes=len(assets.everyday), **rows)
    contents = {
        STROKE_GRAPHS["step"].name: step_graph(StreamStep(encoder, recogniser)),
        STROKE_GRAPHS["segmenter"].name: segmenter,
        EVERYDAY_STROKES: everyday.getvalue(),
    }
    write_together({folder / name: content for name, content in contents.items()}, [])


def _surest(scene: Encoded, recogniser: Recogniser, segmenter: Graph) -> list[Seen]:
    """A stroke comes several times, and only its surest showing is kept."""
    features, detector = torch.tensor(scene.features).float(), StrokeDetector(segmenter)
    scores = [each[0].numpy() for each in recogniser(features[None], None, torch.zeros(1, STATE))[0]]
    steps = zip(*scores, features[:, :3].numpy(), features.numpy(), scene.seconds.tolist(), strict=True)
    strokes = [stroke for step in steps if (stroke := detector.take(Reading(*step)))]
    ranked = sorted(strokes, key=lambda each: -each.confidence)
    return [seen for seen in apart([Seen(each, None) for each in ranked]) if seen.stroke.confidence > LEAST_CONFIDENCE]
