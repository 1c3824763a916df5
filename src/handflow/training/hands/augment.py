"""What real cameras and rooms do to pictures, done to a batch on the training device."""

from functools import cache

import torch
from torch import Tensor
from torch.nn import functional

_NOISE_PICTURES = 512


def degraded(pictures: Tensor) -> Tensor:
    """Of batch x pictures x height x width x 3, in grey levels. The pictures of one sample are of one camera.

    Rows are kept flat, since a last dimension of three makes a CPU many times slower.
    """
    batch, count, height, width, _ = pictures.shape
    device = pictures.device

    def uniform(low: float, high: float, *shape: int) -> Tensor:
        return torch.empty(batch, *shape, *[1] * (3 - len(shape)), device=device).uniform_(low, high)

    def odds(probability: float, *shape: int) -> Tensor:
        return uniform(0, 1, *shape) < probability

    with torch.autocast(device.type, enabled=False):
        x = pictures.flatten(3).float()
        keeps_bars = odds(0.8)
        rows, columns = ((x[:, :1].amax(side, keepdim=True) > 0) | ~keeps_bars for side in (3, 2))
        # Negative softness sharpens.
        softness = torch.where(odds(0.1), 0.33, uniform(-0.2, 0.25) * odds(0.7))
        x[:, :, 1:-1] = x[:, :, 1:-1].lerp((x[:, :, :-2] + x[:, :, 2:]).mul_(0.5), 2 * softness)
        x[..., 3:-3] = x[..., 3:-3].lerp((x[..., :-6] + x[..., 6:]).mul_(0.5), 2 * softness)
        # Infrared is grey, and skin is bright in it.
        infrared, same = odds(0.06) ^ odds(0.005, count), torch.eye(3, device=device)
        grey = torch.full_like(same, 1 / 3).lerp(same[:, :1].expand(3, 3), uniform(0, 1))
        colours = grey.lerp(torch.where(odds(0.04), same.flip(0), same), uniform(0.4, 1.35) * ~infrared)
        colours = colours * (1 + uniform(-0.14, 0.14, 1, 1, 3) * ~infrared) / 255
        x = (x.view(batch, count, -1, 3) @ colours).view(x.shape)
        x.addcmul_(x * (1 - x), uniform(-0.6, 0.6))  # As good as a gamma, and cheaper.
        gain = uniform(-0.4, 0.5).exp() * torch.where(odds(0.1), uniform(0.12, 0.6), 1)
        down = torch.linspace(0, 1, height, device=device)[:, None]
        bands = torch.sin(down * uniform(4, 40) + uniform(0, 7, count)) * uniform(0, 0.2) * odds(0.04)
        flicker = uniform(-0.2, 0.2, count) * odds(0.12)
        patches = functional.interpolate(1 + uniform(-1, 1, 1, 3, 4) * uniform(0, 0.45), x.shape[2:], mode="bilinear")
        lift = gain * uniform(-0.06, 0.2) * odds(0.4) + uniform(-0.07, 0.07, count) * odds(0.08)
        noise = _noise(height, width, device)[torch.randint(_NOISE_PICTURES, (batch, count), device=device)]
        x.mul_(patches).mul_(255 * gain * (1 + flicker + bands)).add_(255 * lift)
        x.addcmul_(noise, 255 * uniform(-7, -3.5).exp()).clamp_(0, 255).round_().mul_(rows.float()).mul_(
            columns.float()
        )
    return x.view(pictures.shape)


@cache
def _noise(height: int, width: int, device: torch.device) -> Tensor:
    """Fine grain in the brightness, and coarser blotches of colour."""
    rng = torch.Generator().manual_seed(0)
    blotches = torch.randn(_NOISE_PICTURES, 3, height // 2, width // 2, generator=rng)
    blotches *= 0.8 * torch.rand(_NOISE_PICTURES, 1, 1, 1, generator=rng)
    grain = torch.randn(_NOISE_PICTURES, 1, height, width, generator=rng)
    return (grain + functional.interpolate(blotches, scale_factor=2)).permute(0, 2, 3, 1).flatten(2).to(device)
