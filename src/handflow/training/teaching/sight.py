"""Adding the appearance stream, where the clips show that it helps."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch

from handflow.datasets.cache import TRAINING_CODE, cache_folder, code_digest, content_digest, key_of
from handflow.errors import HandflowError
from handflow.files import replacing
from handflow.motion.looks import LOOK_CELLS, LOOK_PIXELS
from handflow.networks.appearance import LookStep, Readout
from handflow.runtime.model_file import ModelFile
from handflow.terms import DEFAULT_BACKBONE
from handflow.training.export import look_graph
from handflow.training.job import Job
from handflow.training.teaching.examples import Found, variations_for
from handflow.training.teaching.readout import MOST_DOUBT, TROUBLED, Trial, fit_readout, path_doubts
from handflow.training.teaching.traces import Example

DESCRIBED_SECONDS = 1400  # Of variations, in all.


@dataclass(frozen=True)
class Sight:
    readout: Readout
    look: tuple[str, bytes]  # The backbone's name, and its graph.


def consider_appearance(
    job: Job,
    sample: Sequence[Found],
    seen: Sequence[Found],
    base: ModelFile | None,
    wanted: bool | None,
    backbone: str | None,
) -> Sight | None:
    """The backbone is not even loaded unless some gesture's path fails to tell it from the others."""
    gestures, labels = len(job.labels) - 1, np.array([each.label - 1 for each in sample], int)
    contrasts = len({each.clip.label for each in job.seen}) > 1
    if wanted and not contrasts:
        raise HandflowError("--appearance needs clips of two gestures, or of one gesture and none")
    if wanted is False or not contrasts:
        return None
    doubts = path_doubts([each.path for each in sample if each.path is not None], labels, gestures)
    if wanted:
        doubts = np.maximum(doubts, MOST_DOUBT * np.isin(range(gestures), labels))
    if doubts.max() <= TROUBLED:
        return None
    name, look = _look(base, backbone)
    examples = [each.example for each in sample]
    described = np.array(
        list(job.each("Looking at hands", partial(Example.descriptions, look=look, variations=0), examples))
    )[:, 0]
    names = [example.checked.clip.group or example.checked.key for example in examples]
    trial = Trial.run(described[:, 1], labels, np.unique(names, return_inverse=True)[1], gestures)
    if not (wanted or trial.beats(doubts)):
        return None
    readout = Readout(described.shape[2], gestures)
    readout.motion_doubt.copy_(torch.tensor(doubts.clip(max=MOST_DOUBT)))
    readout.familiar.fill_(trial.familiar)
    describe = partial(Example.descriptions, look=look, variations=variations_for(job.seen, DESCRIBED_SECONDS))
    clips = zip(
        job.each("Learning hand shapes", describe, [each.example for each in seen]),
        (each.label for each in seen),
        strict=True,
    )
    counts = np.bincount([job.labels.index(each.clip.label) for each in job.seen], minlength=len(job.labels))
    fit_readout(readout, described.mean(axis=(0, 1)), clips, counts, job.team)
    return Sight(readout, (name, look.read_bytes()))


def _look(base: ModelFile | None, backbone: str | None) -> tuple[str, Path]:
    """The graph goes into the cache, for workers to load. A model has one backbone, however often it is taught."""
    if base and base.manifest.backbone:
        name, graph = base.manifest.backbone, base.graphs["look"]
        if backbone not in (None, name):
            raise HandflowError(f"{base.path}: already has the backbone {name}; leave out --backbone")
        return name, _stored(key_of(content_digest(base.path)), lambda: graph)
    source = backbone or DEFAULT_BACKBONE
    folder = Path(source) if Path(source).is_dir() else None
    contents = [content_digest(file) for file in sorted(folder.iterdir()) if file.is_file()] if folder else source
    key = key_of(contents, code_digest(TRAINING_CODE))
    return folder.resolve().name if folder else source, _stored(key, partial(_export, source))


def _stored(key: str, make: Callable[[], bytes]) -> Path:
    path = cache_folder() / "backbones" / f"{key}.onnx"
    if not path.exists():
        with replacing(path, durable=True) as draft:
            draft.write_bytes(make())
    return path


def _export(source: str) -> bytes:
    from handflow.networks.backbones import Backbone  # timm takes a second to import.

    backbone = Backbone(source, "middle")
    channels, side = backbone.shape_for(LOOK_PIXELS)
    if side != LOOK_CELLS:
        raise HandflowError(f"the backbone {source} has no stage at a sixteenth of the picture; try {DEFAULT_BACKBONE}")
    return look_graph(LookStep(backbone, channels))
