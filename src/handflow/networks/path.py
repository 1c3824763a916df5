"""The hand's track, restated so that a figure looks the same wherever it is drawn, and at any size."""

import torch
from torch import Tensor

PATH_FEATURES = 14
PATH_STATE = 7
FADING = 0.97  # Each step, of where the hand has been.


def path_features(track: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
    """`track` is sequences x steps x TRACK, and `state` is sequences x PATH_STATE."""
    position, velocity, presence, elapsed = torch.split(track, [2, 2, 1, 1], dim=2)
    sums, last = torch.split(state[:, None], [4, 3], dim=2)
    weight = presence * presence
    sums = fading_sums(weight * torch.cat([position, _squared(position), torch.ones_like(weight)], dim=2), sums)
    centre, square = torch.split(sums[..., :3] / (sums[..., 3:] + 1e-3), [2, 1], dim=2)
    spread = (square - _squared(centre) + 0.04**2).sqrt()
    # Flow fails on a fast hand, but the distance between two sightings of it does not.
    sightings = torch.cat([last, torch.cat([position, presence], dim=2)], dim=1)
    stride = (position - sightings[:, :-1, :2]) * presence * sightings[:, :-1, 2:]
    speeds = torch.stack([velocity, stride / elapsed], dim=2)
    offsets = torch.cat([0.4 * presence * (position - centre), stride, velocity * elapsed], dim=2)
    features = [
        3 * presence * position,
        (4 * speeds / (speeds.norm(dim=3, keepdim=True) + 0.25)).flatten(2),
        5 * (offsets / spread).tanh(),
        2 * presence - 1,
        15 * elapsed - 1,
    ]
    return torch.cat(features, dim=2), torch.cat([sums[:, -1], sightings[:, -1]], dim=1)


def _squared(vectors: Tensor) -> Tensor:
    return (vectors * vectors).sum(dim=2, keepdim=True)


def fading_sums(values: Tensor, first: Tensor) -> Tensor:
    """sums[t] = FADING * sums[t - 1] + values[t], for every step at once."""
    steps = torch.arange(values.shape[1] + 1, device=values.device)
    fading: Tensor = (FADING ** (steps[:, None] - steps).clamp(min=0)).tril()[1:]
    return fading @ torch.cat([first, values], dim=1)
