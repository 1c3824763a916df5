"""Names gestures from one hand's track, a step at a time."""

import torch
from torch import Tensor, nn

from handflow.runtime.hands import detections as columns
from handflow.runtime.hands import tracks

LAYERS, MEMORY = 2, 128
FEATURES = 46


def features(observations: Tensor) -> Tensor:
    """Speeds are in palm lengths a second, squashed so that slow and fast both count."""

    def column(index: int) -> Tensor:
        return observations[..., index : index + 1]

    elapsed, size = column(tracks.ELAPSED).clamp(min=0.03), column(columns.SIZE).clamp(min=0.01)
    changes = [observations[..., each] for each in (columns.FLOWS, tracks.MOVED, tracks.PARTNER_FLOW)]
    speeds = torch.cat([*changes, 4 * column(columns.GROWTH)], -1) / (2 * elapsed)
    place = torch.cat([column(columns.X) / column(tracks.HALF_WIDTH).clamp(min=0.1), 2 * column(columns.Y)], -1)
    anchors = observations[..., tracks.FROM_ANCHORS] * observations.new_tensor([2, 2, 5] * 2)
    shape = observations[..., columns.SHAPE] * observations.new_tensor([1, 1, 0.5, 0.5, 0.4, 0.4] + [1] * 9)
    unbounded = torch.cat([speeds, anchors], -1)
    ages = column(tracks.AGE) * observations.new_tensor([-30, -1.5])
    state = [3 * column(columns.SCORE) - 1, 10 * elapsed - 1, 2 * column(tracks.MISSING), column(tracks.FIRST_PERSON)]
    squashed = unbounded.sign() * torch.log(1 + unbounded.abs())
    return torch.cat(
        [
            squashed,
            shape,
            place,
            place.abs() ** 4,
            size.log() + 2,
            ages.exp(),
            *state,
            5 * size.clamp(max=0.4),
            column(tracks.HALF_WIDTH),
            speeds[..., :2].norm(dim=-1, keepdim=True).tanh(),
        ],
        -1,
    ).clamp(-6, 6)


class EventHead(nn.Module):
    """It learns to start afresh when a track is new, so a slot's state need not be cleared."""

    def __init__(self, labels: int) -> None:
        super().__init__()
        self.embed = nn.Sequential(nn.Linear(FEATURES, MEMORY), nn.ReLU(), nn.Linear(MEMORY, MEMORY), nn.ReLU())
        self.recur = nn.GRU(MEMORY, MEMORY, LAYERS)
        self.name, self.time = nn.Linear(MEMORY, labels), nn.Linear(MEMORY, 2)

    def outputs(self, observations: Tensor, state: Tensor | None = None) -> tuple[Tensor, Tensor, Tensor]:
        """From steps x hands x OBSERVED: logits with `none` first, seconds since the start and end, and state."""
        with torch.autocast(observations.device.type, enabled=False):
            memory, state = self.recur(self.embed(features(observations)), state)
            assert state is not None
            return self.name(memory), self.time(memory), state

    def forward(self, observations: Tensor, state: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        logits, timing, state = self.outputs(observations[None], state)
        return torch.softmax(logits[0], -1), timing[0], state
