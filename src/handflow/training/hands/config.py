"""The recipe of `commands` and `poses`. Its defaults make the models that ship."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Training:
    steps: int
    batch: int
    rate: float
    second_share: float  # Of each batch, from the task's second set of data.


@dataclass(frozen=True)
class Recipe:
    seed: int = 0
    pair_scenes: int = 5_000
    photo_pairs: int = 12_000
    detector: Training = Training(steps=14_000, batch=48, rate=3e-3, second_share=0.25)
    crop_scenes: int = 4_500
    photo_crops: int = 4_000
    poses: Training = Training(steps=16_000, batch=64, rate=3e-3, second_share=0.33)
    held_out_crop_scenes: int = 200
    false_pose_share: float = 0.025  # Of held-out hands that show no pose. It sets the threshold.
    # The head learns from traced scenes first, since they are a hundred times cheaper than rendered ones.
    traced_scenes: int = 18_000
    first_head: Training = Training(steps=4_000, batch=40, rate=4e-3, second_share=0.5)
    rendered_scenes: int = 200
    head: Training = Training(steps=900, batch=40, rate=1.5e-3, second_share=0.85)
    held_out_scenes: int = 120
    false_events_an_hour: float = 80  # In those scenes, where someone is always busy. It sets the threshold.
