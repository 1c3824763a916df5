"""A few examples become a model file. Poses and movements are learnt in different ways, and may share one file."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from handflow.arrays import Image
from handflow.datasets.clips import Clip
from handflow.errors import HandflowError
from handflow.runtime.model import built_in_detector
from handflow.runtime.model_file import ModelFile
from handflow.teaching.held_hands import held_picture
from handflow.teaching.movements import Examples, can_be_extended, clashes, teach_movements
from handflow.teaching.poses import teach_poses
from handflow.terms import NONE, Progress
from handflow.training.backbones import backbone_graph
from handflow.training.config import TrainConfig


def teach(examples: Examples, base: ModelFile | None, config: TrainConfig, out: Path, progress: Progress) -> list[str]:
    """Gives notes for the user. A model of the base that is of the same kind is extended, and the rest are kept."""
    models, notes = base.models if base else [], list[str]()
    pictures = _held_hands([each.clip for each in examples.clips if each.clip.label not in examples.sketches])
    if poses := sorted({clip.label for clip in pictures} - {NONE}):
        earlier = next((each for each in models if "classifier" in each.graphs and not each.arrays), None)
        model, notes = teach_poses(pictures, [NONE, *poses], earlier, config.seed, progress)
        models = [*(each for each in models if each is not earlier), model]
    moving = replace(examples, clips=[e for e in examples.clips if not (e.clip.label in poses or e.clip.is_photo)])
    if ({each.clip.label for each in moving.clips} | set(moving.sketches)) - {NONE}:
        earlier = next(filter(can_be_extended, models), None)
        if earlier and earlier.manifest.backbone and config.backbone not in (None, earlier.manifest.backbone):
            raise HandflowError(
                f"{earlier.path}: already has the backbone {earlier.manifest.backbone}; leave out --backbone"
            )
        model, more = teach_movements(
            moving, earlier, config.appearance, partial(backbone_graph, config.backbone), progress
        )
        others = [each for each in models if each is not earlier]
        notes += [*more, *(note for each in others for note in clashes(model.manifest, each.manifest))]
        models = [model, *others]
    joined(models).write(out)
    return notes


def joined(models: Sequence[ModelFile]) -> ModelFile:
    return replace(models[0], parts=[replace(each, parts=()) for each in models[1:]])


def _held_hands(clips: Sequence[Clip]) -> dict[Clip, Image]:
    """A picture for each example of a pose. A gesture is a movement as soon as one of its clips shows one."""
    pictures: dict[Clip, Image] = {}
    moving: set[str] = set()
    for clip in sorted(clips, key=lambda clip: clip.label == NONE):
        if clip.label in moving or (clip.label == NONE and not any(each.label not in moving for each in pictures)):
            continue
        if (picture := held_picture(clip, built_in_detector())) is not None:
            pictures[clip] = picture
        elif clip.label != NONE:
            moving.add(clip.label)
    if mixed := sorted({clip.label for clip in clips if clip.is_photo} & moving):
        raise HandflowError(f"{mixed[0]} has photos, and clips in which no hand is held still; give it one kind")
    return {clip: picture for clip, picture in pictures.items() if clip.label not in moving}
