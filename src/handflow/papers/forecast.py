"""How long training will take on this machine, from a trial of a few steps."""

import time

import torch

from handflow.datasets.clips import Clip
from handflow.motion.clip_inputs import read_clip
from handflow.papers.mobilenet_lstm.recipe import TwoStreamSettings
from handflow.papers.scorer import build
from handflow.papers.settings import Part, Settings
from handflow.parallel import cores
from handflow.training.devices import has_gpu

EXPORT_SECONDS = 10
_TRIAL_FRAMES, _TRIAL_PIXELS = 2, 250_000
_FORWARD_SHARE = 1 / 3  # Of the work of a training step.


def preparing_seconds(settings: Settings, example: Clip, clips: int) -> float:
    started = time.perf_counter()
    read_clip(example.frames(), settings.inputs, flip=False)
    return (time.perf_counter() - started) * clips / cores()


def training_seconds(part: Part, train_clips: int, val_clips: int) -> float:
    settings, schedule, scale = part.network, part.schedule, 1.0
    passes = schedule.epochs_for(train_clips) * (train_clips + _FORWARD_SHARE * val_clips)
    if isinstance(settings, TwoStreamSettings):  # Its work is in step with its frames.
        scale = settings.frames / _TRIAL_FRAMES * (1 + _FORWARD_SHARE)  # Its maps are computed twice.
        if settings.frozen:
            passes = _FORWARD_SHARE * (schedule.variations_for(train_clips) * train_clips + val_clips)
        settings = settings.model_copy(update={"frames": _TRIAL_FRAMES})
    return EXPORT_SECONDS + passes * scale * _seconds_a_clip(settings, schedule.batch)


def _seconds_a_clip(settings: Settings, batch: int) -> float:
    device = "cuda" if has_gpu() else "cpu"
    if device == "cpu":  # Where a large batch saves nothing.
        pixels = sum(each.steps * each.pixels**2 for each in settings.inputs.values())
        batch = max(2, min(batch, _TRIAL_PIXELS // pixels))
    torch.set_num_threads(cores())
    network = build(settings, classes=2, pretrained=False).to(device)
    inputs = [255 * torch.rand(batch, *each.shape, device=device) for each in settings.inputs.values()]
    optimiser = torch.optim.SGD(network.parameters(), lr=0)
    for _ in range(2):  # The first warms up.
        started = time.perf_counter()
        loss = network(*inputs).mean()
        loss.backward()
        optimiser.step()
        loss.item()  # Waits for a GPU.
    return (time.perf_counter() - started) / batch
