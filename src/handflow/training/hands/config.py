"""The recipe of `commands` and `poses`. Its defaults make the models that ship."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Training:
    steps: int
    batch: int
    rate: float
    second_share: float  # Of each batch, from the task's second set of data.


@dataclass(frozen=True)
class Head:
    rendered_scenes: int
    traced_scenes: int
    training: Training
    # The threshold is set to give this many false events in scenes that training never saw.
    held_out_scenes: int
    false_events_an_hour: float


@dataclass(frozen=True)
class Recipe:
    seed: int = 0
    pair_scenes: int = 5_000
    photo_pairs: int = 12_000
    detector: Training = Training(steps=14_000, batch=48, rate=3e-3, second_share=0.25)
    crop_scenes: int = 3_000
    photo_crops: int = 6_000
    poses: Training = Training(steps=6_000, batch=64, rate=3e-3, second_share=0.25)
    held_out_crop_scenes: int = 200
    false_pose_share: float = 0.02  # Of held-out hands that show no pose. It sets the threshold.
    commands: Head = Head(500, 20_000, Training(steps=3_000, batch=48, rate=4e-3, second_share=0.85), 150, 30)
    strokes: Head = Head(4_000, 30_000, Training(steps=2_000, batch=512, rate=4e-3, second_share=0.7), 500, 60)
