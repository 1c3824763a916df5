"""Teaching movements: the examples' strokes are kept as templates, and each gesture is given a threshold."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from handflow.arrays import Arrays, Floats, unit
from handflow.datasets.survey import Checked
from handflow.errors import HandflowError
from handflow.motion.inputs import INPUTS_NAME
from handflow.motion.paths import distances, evenly_spaced, normalised, steps_along
from handflow.parallel import each_in_turn
from handflow.runtime.model_file import BUILT_IN_FOLDER, FORMAT, Manifest, ModelFile, read_model_file
from handflow.runtime.taught.session import MERIT_GAIN, probability_of
from handflow.runtime.taught.templates import LEAST_MERIT, Templates
from handflow.teaching.examples import PATH_POINTS, STROKE_GRAPHS, ExampleReader, stored_file
from handflow.teaching.likeness import SAME_PATH, Likeness
from handflow.terms import NONE, Progress, View

EVERYDAY_STROKES = "everyday-strokes.npz"
TEMPLATES_A_CLASS, MOST_VARIATIONS, MOST_CLIPS_A_CLASS = 16, 3, 40
FALSE_SHARE = 0.03  # Of the everyday scenes, for each gesture. Most were picked for coming near a gesture.
# A hand draws a sketch askew, and the camera sees it from one side.
SLANTS = np.array([[[1, down], [across, 1]] for across, down in ((0, 0), (0.45, 0), (-0.45, 0), (0, 0.3), (0, -0.3))])
# Real life has more short figures than those scenes do. A figure is long at this many times its own size.
SHORT_MERIT, LONG_FIGURE = 0.31, 2.5
DOUBLING_MERIT = 0.07  # Lowering a threshold by this much about doubles the everyday strokes that pass it.
FEW_GESTURES = 3
PATHLESS_LULL_SECONDS = 1.0  # A sign may be made twice over.

Backbone = Callable[[], tuple[str, bytes]]  # Fetches one, and gives its name and graph.


@dataclass(frozen=True)
class Examples:
    clips: Sequence[Checked]
    sketches: Mapping[str, Sequence[Floats]]
    view: View


def teach_movements(
    examples: Examples, base: ModelFile | None, appearance: bool | None, backbone: Backbone, progress: Progress
) -> tuple[ModelFile, list[str]]:
    """`base` is a taught model, whose templates are kept. Gives notes for the user too."""
    graphs = _stroke_graphs() | (base.graphs if base else {})
    backbone_name, notes = base.manifest.backbone if base else None, list[str]()
    new = sorted({each.clip.label for each in examples.clips} | set(examples.sketches))
    labels = list(dict.fromkeys([NONE, *(base.manifest.labels if base else ()), *new]))

    def read(stage: str, names: Sequence[str]) -> dict[Checked, Arrays]:
        return _read(examples, {name: graphs[name] for name in names}, stage, progress)

    rows = read("Reading clips", list(STROKE_GRAPHS))
    notes += _left_out(examples, rows)
    likeness = Likeness.of(rows)
    if appearance and len({each.clip.label for each in examples.clips}) < 2:
        raise HandflowError("--appearance needs clips of two gestures, or of one gesture and none")
    pathless = set() if appearance is False else likeness.pathless
    by_sight = set(new) if appearance or pathless else set() if appearance is False else likeness.alike
    if by_sight and len(graphs) == len(STROKE_GRAPHS):
        hands = {} if pathless else read_model_file("poses").graphs
        graphs |= hands
        if not (hands and likeness.told_apart(read("Looking at hands", list(graphs)), by_sight)):
            graphs = {name: graphs[name] for name in STROKE_GRAPHS}
            if appearance or pathless or likeness.is_certain:
                backbone_name, graphs["look"] = backbone()
            else:
                by_sight = set()
    if by_sight:
        rows = read("Looking at hands", list(graphs))
    else:
        notes += [f"{label} has much the same path as another gesture." for label in sorted(likeness.alike - {NONE})]
    parts = [*([Templates(**base.arrays)] if base else []), *_templates(examples, rows, labels, by_sight, pathless)]
    templates = Templates.joined(parts)
    manifest = Manifest(
        format=FORMAT,
        architecture="taught",
        inputs=INPUTS_NAME,
        labels=labels,
        thresholds=dict(zip(labels[1:], _thresholds(templates), strict=True)),
        lulls={labels[each]: PATHLESS_LULL_SECONDS for each in set(templates.classes[templates.pathless].tolist())},
        doubling_logit=MERIT_GAIN * DOUBLING_MERIT,
        backbone=backbone_name,
        paths={
            label: [normalised(templates.paths[templates.classes == index][0]).round(3).tolist()]
            for index, label in enumerate(labels[1:], 1)
        },
    )
    means = f"It tells the gestures apart by how the hand {'looks and ' * bool(by_sight)}moves."
    return ModelFile(Path(), manifest, graphs, templates.arrays), [means, *notes]


def can_be_extended(model: ModelFile) -> bool:
    """Templates from another release's networks cannot be compared with new ones."""
    return all(model.graphs.get(name) == graph for name, graph in _stroke_graphs().items())


def needs_appearance(examples: Examples, progress: Progress) -> bool:
    graphs = _stroke_graphs()
    likeness = Likeness.of(_read(examples, graphs, "Comparing paths", progress))
    return bool(likeness.pathless) or likeness.is_certain


def clashes(new: Manifest, earlier: Manifest) -> list[str]:
    return [
        f"{label} has much the same path as {other}, and may fire in its place."
        for label, ways in new.paths.items()
        for other, other_ways in earlier.paths.items()
        if other != label and distances(list(map(np.array, ways)), list(map(np.array, other_ways))).min() < SAME_PATH
    ]


def _read(examples: Examples, graphs: Mapping[str, bytes], stage: str, progress: Progress) -> dict[Checked, Arrays]:
    """A gesture with few clips gets more variations of each, and one with very many gives a sample."""
    classes: dict[str, list[Checked]] = {}
    for each in examples.clips:
        classes.setdefault(each.clip.label, []).append(each)
    clips = [each for group in classes.values() for each in group[:: -(-len(group) // MOST_CLIPS_A_CLASS)]]
    most = max((len(group) for label, group in classes.items() if label != NONE), default=1)
    variations = min(MOST_VARIATIONS, max(0, TEMPLATES_A_CLASS // most - 1))
    reader = ExampleReader({name: stored_file(graph) for name, graph in graphs.items()}, examples.view, variations)
    return dict(zip(clips, each_in_turn(stage, reader, clips, progress), strict=True))


def _left_out(examples: Examples, rows: Mapping[Checked, Arrays]) -> list[str]:
    still = [each.clip for each, found in rows.items() if not len(found["paths"]) and each.clip.label != NONE]
    moving = {each.clip.label for each, found in rows.items() if len(found["paths"])} | set(examples.sketches)
    if lost := sorted({clip.label for clip in still} - moving):
        raise HandflowError(f"nothing moves in the clips of {', '.join(lost)}, and they show no hand that is held up")
    return [f"Nothing moves in {clip}, so it was left out." for clip in still]


def _templates(
    examples: Examples, rows: Mapping[Checked, Arrays], labels: list[str], by_sight: set[str], pathless: set[str]
) -> Iterator[Templates]:
    for example, found in rows.items():
        if count := len(found["paths"]):
            label = example.clip.label
            classes, descriptions = np.full(count, labels.index(label)), found["descriptions"] * (label in by_sight)
            yield Templates(
                classes, found["paths"], found["embeddings"], descriptions, np.full(count, label in pathless)
            )
    for label, sketches in examples.sketches.items():
        paths = [sketch @ slant for sketch in sketches for slant in SLANTS[: 1 + TEMPLATES_A_CLASS // len(sketches)]]
        count, size = len(paths), _everyday()["embeddings"].shape[1]
        yield Templates(
            np.full(count, labels.index(label)),
            np.array([normalised(evenly_spaced(path, PATH_POINTS)) for path in paths], np.float32),
            np.zeros((count, size), np.float16),
            np.zeros((count, 0), np.float16),
            np.zeros(count, bool),
        )


def _thresholds(templates: Templates) -> list[float]:
    """Everyday motion has many straight strokes and few stars, so a swipe must be surer of itself than a star."""
    everyday = _everyday()
    apart, _ = templates.distances(everyday["paths"], unit(everyday["embeddings"].astype(np.float32)))
    merits = np.sort(everyday["confidences"][:, None] - apart, axis=0)[-1 - int(FALSE_SHARE * everyday["scenes"])]
    lengths = np.array([steps_along(normalised(path)).sum() for path in templates.paths])
    typical = np.bincount(templates.classes, lengths) / np.bincount(templates.classes).clip(1)
    shortness = (LONG_FIGURE - typical) / (LONG_FIGURE - 1)
    merits = np.maximum(merits, LEAST_MERIT + SHORT_MERIT * shortness.clip(0, 1))
    merits += DOUBLING_MERIT / 2 * max(0, np.log2((len(merits) - 1) / FEW_GESTURES))  # Their false events add up.
    merits[np.bincount(templates.classes, templates.pathless) > 0] = LEAST_MERIT
    return [round(probability_of(each), 4) for each in merits[1:]]


def _stroke_graphs() -> dict[str, bytes]:
    return {name: path.read_bytes() for name, path in STROKE_GRAPHS.items()}


@cache
def _everyday() -> Arrays:
    with np.load(BUILT_IN_FOLDER / EVERYDAY_STROKES) as arrays:
        return dict(arrays)
