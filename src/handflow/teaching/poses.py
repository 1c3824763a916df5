"""Teaching poses, from photos or clips of a held hand."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from handflow.arrays import Image
from handflow.datasets.clips import Clip
from handflow.errors import HandflowError
from handflow.runtime.graph import Graph
from handflow.runtime.model_file import BUILT_IN_FOLDER, ModelFile, read_model_file
from handflow.simulate.rng import Rng
from handflow.teaching.held_hands import shapes_in
from handflow.teaching.probe import fit_probe, with_probe
from handflow.terms import NONE, Progress

OTHER_SHAPES = "hand-shapes.npy"
THRESHOLD = 0.7


def teach_poses(
    pictures: Mapping[Clip, Image],
    labels: Sequence[str],
    base: ModelFile | None,
    seed: int,
    progress: Progress,
) -> tuple[ModelFile, list[str]]:
    """`labels` has `none` first. Gives notes for the user too."""
    built_in = read_model_file("poses")
    start = base or built_in
    if again := sorted(set(labels[1:]) & set(base.manifest.labels if base else ())):
        raise HandflowError(f"{start.path}: already knows {', '.join(again)}; use other names, or leave out --from")
    if start.graphs["detector"] != built_in.graphs["detector"]:
        raise HandflowError(f"{start.path}: was made with another release's networks; teach its poses again")
    detector, classifier, rng = Graph(start.graphs["detector"]), Graph(start.graphs["classifier"]), Rng(seed)
    found, notes = {}, []
    for done, (clip, picture) in enumerate(pictures.items(), 1):
        if (shapes := shapes_in(picture, detector, classifier, rng)) is not None:
            found[clip] = shapes
        elif clip.label != NONE:
            notes.append(f"No hand was found in {clip}, so it was left out.")
        progress("Looking at hands", done, len(pictures), "")
    if lost := sorted(set(labels[1:]) - {clip.label for clip in found}):
        raise HandflowError(f"no hand was found in the examples of {', '.join(lost)}")
    classes = np.concatenate([np.full(len(shapes), labels.index(clip.label)) for clip, shapes in found.items()])
    others = np.load(BUILT_IN_FOLDER / OTHER_SHAPES).astype(np.float32)
    probe = fit_probe(np.concatenate(list(found.values())), classes, others, len(labels))
    thresholds = {**(base.manifest.thresholds if base else {}), **dict.fromkeys(labels[1:], THRESHOLD)}
    lulls = dict.fromkeys(thresholds, max(built_in.manifest.lulls.values()))
    manifest = start.manifest.model_copy(
        update={"labels": [NONE, *thresholds], "thresholds": thresholds, "lulls": lulls}
    )
    graphs = start.graphs | {"classifier": with_probe(start.graphs["classifier"], probe, keeps_poses=bool(base))}
    return ModelFile(Path(), manifest, graphs), ["It tells the poses apart by the hand's shape.", *notes]
