"""The paper's network: a backbone each for RGB and stacked flow, fused, and two recurrent layers."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from handflow.networks.backbones import Backbone
from handflow.papers.mobilenet_lstm.min_max import MinMax
from handflow.papers.mobilenet_lstm.recipe import TwoStreamSettings
from handflow.papers.network import ClipNetwork

MEMORY, LAYERS = 256, 2
MOST_PICTURES = 32  # In one pass through a backbone that is learning.


class ConvLSTM(nn.Module):
    """An LSTM whose gates are 3x3 convolutions, so that its memory keeps the layout of the maps."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.from_input = nn.Conv2d(inputs, 4 * MEMORY, 3, padding=1)
        self.from_hidden = nn.Conv2d(MEMORY, 4 * MEMORY, 3, padding=1, bias=False)

    def forward(self, maps: Tensor) -> Tensor:
        """Clips x steps x channels x height x width, in and out."""
        driven = self.from_input(maps.flatten(0, 1)).unflatten(0, maps.shape[:2])
        hidden = cell = torch.zeros_like(driven[:, 0, :MEMORY])
        outputs = []
        for step in driven.unbind(1):
            keep, take, new, show = (step + self.from_hidden(hidden)).chunk(4, dim=1)
            cell = (keep + 1).sigmoid() * cell + take.sigmoid() * new.tanh()
            hidden = show.sigmoid() * cell.tanh()
            outputs.append(hidden)
        return torch.stack(outputs, dim=1)


class Sequencer(nn.Module):
    """From the backbones to the classifier."""

    def __init__(self, settings: TwoStreamSettings, channels: int) -> None:
        super().__init__()
        self.fusion = settings.fusion
        self.norm = nn.BatchNorm2d(2 * channels) if settings.norm else nn.Identity()
        self.mix = nn.Conv2d(2 * channels, channels, 1) if self.fusion == "conv" else nn.Identity()
        self.dropout = nn.Dropout(settings.dropout)
        fused = channels * (2 if self.fusion == "concat" else 1)
        self.memory = (
            nn.LSTM(fused * settings.grid**2, MEMORY, LAYERS, batch_first=True)
            if settings.memory == "lstm"
            else nn.Sequential(ConvLSTM(fused), ConvLSTM(MEMORY))
        )

    def forward(self, maps: Tensor) -> Tensor:
        """`maps` is clips x steps x channels x grid x grid, with the RGB stream's channels first."""
        both = self.norm(maps.flatten(0, 1))
        rgb, flow = both.chunk(2, dim=1)
        fused = (
            rgb + flow if self.fusion == "sum" else torch.maximum(rgb, flow) if self.fusion == "max" else self.mix(both)
        )
        fused = self.dropout(fused).unflatten(0, maps.shape[:2])
        if isinstance(self.memory, nn.LSTM):
            with torch.autocast(maps.device.type, enabled=False):
                last: Tensor = self.memory(fused.flatten(2).float())[0][:, -1]
        else:
            last = self.memory(fused)[:, -1].mean(dim=(2, 3))
        return last


class TwoStream(ClipNetwork):
    pooling: Tensor
    shrinking: Tensor

    def __init__(self, settings: TwoStreamSettings, classes: int, pretrained: bool = True) -> None:
        super().__init__()
        self.settings = settings
        self.spatial, self.temporal = (
            Backbone(settings.backbone, settings.stage, inputs, pretrained) for inputs in (3, 2 * settings.flow_depth)
        )
        channels, side = self.spatial.shape_for(settings.pixels)
        self.sequencer = Sequencer(settings, channels)
        self.classifier = nn.Linear(MEMORY, classes)
        self.scalers = nn.ModuleList(MinMax(each, settings.pixels) for each in (3, 2) if settings.min_max)
        # As matrices, since ONNX has no adaptive pooling.
        for name, before, after in (("pooling", side, settings.grid), ("shrinking", settings.pixels, side)):
            self.register_buffer(name, functional.adaptive_avg_pool1d(torch.eye(before), after), persistent=False)

    def describe(self, frames: Tensor, flow: Tensor) -> Tensor:
        """Both are clips x steps x height x width x channels, from 0 to 255."""
        frames, flow, raw_flow = frames.float(), flow.float(), flow.permute(0, 1, 4, 2, 3)
        frames, flow = (self.scalers[0](frames), self.scalers[1](flow)) if self.scalers else (frames / 255, flow / 255)
        frames, flow, depth = frames.permute(0, 1, 4, 2, 3), flow.permute(0, 1, 4, 2, 3), self.settings.flow_depth
        padded = torch.cat([flow, *[flow[:, -1:]] * (depth - 1)], dim=1)
        stack = torch.cat([padded[:, later : later + flow.shape[1]] for later in range(depth)], dim=2)
        maps = torch.cat([self._maps(self.spatial, frames), self._maps(self.temporal, stack)], dim=1)
        maps = torch.unflatten(maps, 0, frames.shape[:2])
        if self.settings.focus:
            speeds = ((raw_flow.float() - 128) / 127).square().sum(dim=2, keepdim=True).sqrt().mean(dim=1, keepdim=True)
            weights = (self.shrinking.T @ speeds @ self.shrinking + 0.003).square()
            maps = maps * (weights / weights.mean(dim=(3, 4), keepdim=True))
        return self.pooling.T @ maps @ self.pooling

    def features(self, *inputs: Tensor) -> Tensor:
        last: Tensor = self.sequencer(self.describe(*inputs))
        return last

    def _maps(self, backbone: Backbone, clips: Tensor) -> Tensor:
        standardise, steps = not self.settings.min_max, max(1, MOST_PICTURES // len(clips))
        if not self.training or steps >= clips.shape[1]:
            return backbone.forward(clips.flatten(0, 1), standardise)
        # The paper's batch has 1,024 pictures, and their activations would not fit in memory, so they are computed
        # again for the gradients. Each pass has steps of every clip, for batch norm's sake.
        parts = (checkpoint(backbone, p.flatten(0, 1), standardise, use_reentrant=False) for p in clips.split(steps, 1))
        return torch.cat([each.unflatten(0, (len(clips), -1)) for each in parts], dim=1).flatten(0, 1)
