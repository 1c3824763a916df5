"""Turning, shifting, shearing and zooming whole clips. Nothing is flipped, since that would change a direction.

torchvision's RandomAffine lacks the paper's fill mode and draws once for a whole batch. Neither it nor Kornia's turns
flow vectors with the picture.
"""

import math
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor
from torch.nn import functional

from handflow.motion.clip_inputs import ClipInput
from handflow.papers.settings import Schedule


def augmented(
    batch: Sequence[Tensor],
    inputs: Mapping[str, ClipInput],
    schedule: Schedule,
    generator: torch.Generator | None = None,
) -> list[Tensor]:
    """All the inputs of a clip, and all their steps, change alike."""
    draws = (2 * torch.rand(8, len(batch[0]), generator=generator) - 1).to(batch[0].device)
    angle, shear = draws[0] * math.radians(schedule.degrees), draws[1] * math.radians(schedule.shear)
    turn = torch.stack([angle.cos(), -(angle + shear).sin(), angle.sin(), (angle + shear).cos()], dim=1).view(-1, 2, 2)
    linear = turn * (1 + schedule.zoom * draws[2:4].T)[:, None]
    sources = torch.cat([linear, 2 * schedule.shift * draws[4:6].T[..., None]], dim=2)  # Where each pixel comes from.
    ends = schedule.jitter * draws[6:]
    with torch.autocast(batch[0].device.type, enabled=False):
        return [
            _warped(_retimed(clips, ends).float(), sources, each.is_flow)
            for clips, each in zip(batch, inputs.values(), strict=True)
        ]


def _retimed(clips: Tensor, ends: Tensor) -> Tensor:
    shares = torch.linspace(0, 1, clips.shape[1], device=clips.device)
    moments = shares + ends[0, :, None] * (1 - shares) + ends[1, :, None] * shares
    picks = (moments.clamp(0, 1) * (clips.shape[1] - 1)).round().long()
    return clips[torch.arange(len(clips), device=clips.device)[:, None], picks]


def _warped(clips: Tensor, sources: Tensor, is_flow: bool) -> Tensor:
    planes = clips.permute(0, 1, 4, 2, 3).flatten(1, 2)
    grid = functional.affine_grid(sources, list(planes.shape), align_corners=False)
    planes = functional.grid_sample(
        planes, grid, padding_mode="border", align_corners=False
    )  # The paper's nearest fill.
    warped: Tensor = planes.unflatten(1, (clips.shape[1], -1)).permute(0, 1, 3, 4, 2)
    if is_flow:  # The vectors turn with the picture.
        return ((warped - 128).flatten(1, 3) @ sources[..., :2].inverse().mT).view(clips.shape) + 128
    return warped
