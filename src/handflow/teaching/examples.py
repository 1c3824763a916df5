"""A user's clips become strokes. This runs in worker processes, and what it finds is cached."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from handflow.arrays import Arrays
from handflow.datasets.cache import Cache, cache_folder, content_digest, key_of
from handflow.datasets.survey import Checked
from handflow.files import replacing
from handflow.motion.paths import evenly_spaced
from handflow.motion.variation import Variation
from handflow.runtime.graph import Graph
from handflow.runtime.model_file import BUILT_IN_FOLDER
from handflow.runtime.taught.session import Seen, StrokeReader
from handflow.terms import NONE, View

STROKE_GRAPHS = {"step": BUILT_IN_FOLDER / "stroke-encoder.onnx", "segmenter": BUILT_IN_FOLDER / "segmenter.onnx"}
PATH_POINTS = 32
MOST_OF_A_NONE_CLIP = 30


@dataclass(frozen=True)
class ExampleReader:
    graphs: Mapping[str, Path]
    view: View
    variations: int

    def __call__(self, example: Checked) -> Arrays:
        """A row for each stroke: the most evident one of each variation, or all those of a `none` clip."""
        is_none = example.clip.label == NONE
        key = key_of(example.key, is_none, self.view, self.variations, *map(content_digest, self.graphs.values()))
        return Cache().fetch(key, lambda: self._read(example, is_none))

    def _read(self, example: Checked, is_none: bool) -> Arrays:
        graphs = {name: opened(path) for name, path in self.graphs.items()}
        numbers = range(1 if is_none else 1 + self.variations)
        variations = [Variation.numbered(number, example.key) for number in numbers]
        readers = [StrokeReader(graphs, self.view.reverses_sides, other_hand=bool(number % 2)) for number in numbers]
        found: list[list[Seen]] = [[] for _ in numbers]
        for frame in example.clip.frames():
            for variation, reader, seen in zip(variations, readers, found, strict=True):
                seen += reader.read(variation.apply(frame))
        kept = []
        for reader, seen in zip(readers, found, strict=True):
            # Of equals, the later has seen more.
            ranked = sorted(seen + reader.finish(), key=lambda each: each.stroke.evidence)[::-1]
            kept += apart(ranked)[: MOST_OF_A_NONE_CLIP if is_none else 1]
        return rows_of(kept)


def rows_of(seen: list[Seen]) -> Arrays:
    return {
        "paths": np.array([evenly_spaced(each.stroke.path, PATH_POINTS) for each in seen], np.float32),
        "embeddings": np.array([each.stroke.embedding for each in seen], np.float16),
        "confidences": np.array([each.stroke.confidence for each in seen], np.float32),
        "descriptions": np.array([() if each.description is None else each.description for each in seen], np.float16),
    }


def apart(ranked: list[Seen]) -> list[Seen]:
    """Without those that overlap a better one."""
    kept: list[Seen] = []
    for each in ranked:
        if not any(each.stroke.start < other.end and other.start < each.stroke.end for other, _ in kept):
            kept.append(each)
    return kept


def stored_file(graph: bytes) -> Path:
    """In the cache, for workers to load. Its name says what it holds."""
    path = cache_folder() / "graphs" / f"{hashlib.sha256(graph).hexdigest()[:32]}.onnx"
    if not (path.exists() and path.read_bytes() == graph):
        with replacing(path) as draft:
            draft.write_bytes(graph)
    return path


@cache
def opened(path: Path) -> Graph:
    return Graph(path.read_bytes())
