"""A trained scorer becomes a model file."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch

from handflow.motion.clip_inputs import CLIP_INPUTS_NAME, ClipInput
from handflow.papers.scorer import ClipScorer
from handflow.runtime.model_file import MOST_WINDOW_SECONDS, Manifest, write_model_file
from handflow.terms import Architecture
from handflow.training.export import graph_of, weights_of

CLIP_THRESHOLD = 0.6


def write_clip_model(
    path: Path,
    scorer: ClipScorer,
    architecture: Architecture,
    labels: Sequence[str],
    inputs: Mapping[str, ClipInput],
    window_seconds: float,
    settings: Mapping[str, Any],
) -> None:
    manifest = Manifest(
        architecture=architecture,
        inputs=CLIP_INPUTS_NAME,
        labels=labels,
        thresholds=dict.fromkeys(labels[1:], CLIP_THRESHOLD),
        clip=inputs,
        window_seconds=min(window_seconds, MOST_WINDOW_SECONDS),
        settings=settings,
    )
    example = [torch.zeros(each.shape, dtype=torch.uint8) for each in inputs.values()]
    graph = graph_of(scorer, example, list(inputs), scorer.output_names)
    write_model_file(path, manifest, {"clip": graph}, weights_of(scorer))
