"""A traced path becomes what the encoder would have said of it, mistakes included.

Paths vary far more than can be rendered in reasonable time, so heads also learn from these.
"""

import torch
from torch import Tensor
from torch.nn import functional

from handflow.networks.stream import EMBEDDING


def traced_features(hand: Tensor, true_velocity: Tensor, elapsed: Tensor) -> Tensor:
    """Each is sequences x steps x channels."""
    (sequences, steps, _), device = hand.shape, hand.device

    def each(low: float, high: float) -> Tensor:
        return torch.empty(sequences, 1, 1, device=device).uniform_(low, high)

    def noise(channels: int, period: int) -> Tensor:
        knots = torch.randn(sequences, channels, steps // period + 2, device=device)
        return functional.interpolate(knots, steps, mode="linear").transpose(1, 2)

    with torch.autocast(device.type, enabled=False):
        bend = (torch.eye(2, device=device) + 0.07 * torch.randn(sequences, 2, 2, device=device)) * each(0.7, 1.2)
        position, velocity = hand @ bend, true_velocity @ bend
        speed = velocity.norm(dim=2, keepdim=True)
        usual, fault = speed.mean(dim=1, keepdim=True), each(0.1, 1)
        # The encoder loses the hand outside the picture, and now and then inside it.
        seen = (hand.abs() < 0.6).all(dim=2, keepdim=True) * (noise(1, 2) * fault < 0.9)
        # Stripes behind the hand, or a straight arm, hide the motion in one direction.
        blind = functional.normalize(noise(2, 60), dim=2)
        velocity = velocity - blind * (blind * velocity).sum(dim=2, keepdim=True) * fault * each(0, 1)
        velocity = velocity * seen * (0.35 * fault * noise(1, 4)).exp() * each(0.7, 1)
        velocity /= 1 + speed * each(0, 1.2)  # Flow falls behind a fast hand.
        velocity += fault * (0.15 * speed + 0.08 * usual) * (noise(2, 1) + noise(2, 5))
        presence = ((speed * seen / (0.15 * usual + 0.015) - 1) * 2 + fault * noise(1, 1)).sigmoid()
        position = position + fault * (0.012 + 0.22 * position.std(dim=1).mean(dim=1)[:, None, None]) * (
            noise(2, 1) + noise(2, 6)
        )
        return functional.pad(torch.cat([position, velocity, presence, elapsed], dim=2), (0, EMBEDDING))


def with_slips(position: Tensor) -> Tensor:
    """On real video the encoder's attention slips from the hand to the arm and back, while the velocity stays right."""
    sequences, steps, _ = position.shape
    knots = torch.randn(sequences, 3, steps // 7 + 2, device=position.device)
    offset, when = functional.interpolate(knots, steps, mode="linear").transpose(1, 2).tensor_split([2], dim=2)
    size = torch.rand(sequences, 1, 1, device=position.device) * 0.25
    return position + offset * size * (6 * when - 2).sigmoid()
