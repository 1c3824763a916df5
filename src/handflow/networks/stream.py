"""The `stream` network: a small convolutional encoder for each step, and a recurrent head for each set of gestures."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from handflow.motion.inputs import CELLS, CONTEXT_NAMES, HALF_SPEED, MAP_NAMES
from handflow.motion.paths import TRACK
from handflow.networks.layers import Convolution
from handflow.networks.path import PATH_FEATURES, PATH_STATE, path_features

GRID = CELLS // 4
FINE, COARSE = 64, 80  # Channels. ONNX Runtime works in blocks of 16.
EMBEDDING = 96
MEMORY = 128
STATE = 2 * MEMORY + PATH_STATE


class Encoding(NamedTuple):
    features: Tensor  # The hand's track, then an embedding of everything else.
    attention: Tensor  # Logits for where the hand is, over the GRID x GRID cells of the window.
    hand: Tensor  # In shares of the picture from its middle.
    velocity: Tensor  # The hand's, squashed as flow is.
    presence: Tensor  # The logit that a hand is moving in the window.


class Logits(NamedTuple):
    """Logits have `none` first."""

    event: Tensor  # Which gesture has just been made.
    summary: Tensor  # Which gesture was made last, however long ago.
    timing: Tensor  # Seconds since the gesture began, and since it ended.


class MotionEncoder(nn.Module):
    """Finds the moving hand, and describes it and its surroundings."""

    cell_centres: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(
            Convolution(len(MAP_NAMES), 16, 2, size=4), Convolution(16, 32, 2), Convolution(32, FINE, 1)
        )
        self.coarse = nn.Sequential(Convolution(FINE, COARSE, 2), Convolution(COARSE, COARSE, 1))
        self.fine_attention, self.coarse_attention = nn.Linear(FINE, 1), nn.Linear(COARSE, 4)
        self.layout = nn.Linear(COARSE, 6)
        self.mix = nn.Linear(FINE + COARSE + 6 * (GRID // 2) ** 2 + len(CONTEXT_NAMES) + 4, EMBEDDING)
        self.norm = nn.LayerNorm(EMBEDDING)
        self.motion = nn.Linear(EMBEDDING, 3)
        centres = (torch.arange(GRID) + 0.5) / GRID - 0.5
        self.register_buffer("cell_centres", torch.cartesian_prod(centres, centres).flip(1), persistent=False)

    def forward(self, maps: Tensor, context: Tensor) -> Encoding:
        """`maps` is steps x CELLS x CELLS x channels, on the int8 scale."""
        fine = self.fine(maps.permute(0, 3, 1, 2) / 64)
        coarse = self.coarse(fine).permute(0, 2, 3, 1)
        fine = fine.permute(0, 2, 3, 1).flatten(1, 2)
        from_coarse = self.coarse_attention(coarse).unflatten(3, (2, 2)).transpose(2, 3).flatten(1)
        attention = (self.fine_attention(fine)[..., 0] + from_coarse).float()
        weights = attention.softmax(dim=1)
        in_window = (weights[..., None] * self.cell_centres).sum(dim=1)
        hand = context[:, :2] + in_window * context[:, 2:4]
        seen = [(weights[:, None] @ fine)[:, 0], coarse.mean(dim=(1, 2)), self.layout(coarse).flatten(1)]
        embedding = self.norm(
            functional.relu(self.mix(torch.cat([*seen, 4 * context, 6 * in_window, 6 * hand], dim=1))).float()
        )
        motion = self.motion(embedding).float()
        velocity, presence = motion[:, :2], motion[:, 2:]
        elapsed, side, aspect = (context[:, CONTEXT_NAMES.index(name), None] for name in ("elapsed", "side", "aspect"))
        unsquashed = velocity * HALF_SPEED * side / (1 - velocity.norm(dim=1, keepdim=True)).clamp(min=0.12)
        track = torch.cat(
            [hand * torch.cat([aspect, -aspect], dim=1).exp(), unsquashed, presence.sigmoid(), elapsed], dim=1
        )
        return Encoding(torch.cat([track, embedding], dim=1), attention, hand, velocity, presence[:, 0])


def encode_many(encoder: MotionEncoder, maps: Tensor, context: Tensor) -> Encoding:
    """Convolutions are planned anew for each batch size, so a few steps are repeated to keep the sizes few."""
    steps = len(maps)
    spare = -steps % 2 ** max(0, steps.bit_length() - 5)
    encoding = encoder(torch.cat([maps, maps[:spare]]), torch.cat([context, context[:spare]]))
    return Encoding(*(each[:steps] for each in encoding))


class GestureHead(nn.Module):
    def __init__(self, gestures: int) -> None:
        super().__init__()
        self.sizes = [gestures + 1, gestures + 1, 2]
        self.memory = nn.LSTM(PATH_FEATURES + EMBEDDING, MEMORY, batch_first=True)
        self.verdict = nn.Sequential(nn.Linear(MEMORY, 64), nn.ReLU(), nn.Linear(64, sum(self.sizes)))
        with torch.no_grad():  # Forget gates start with memories of 1 to 40 steps.
            self.memory.get_parameter("bias_ih_l0")[MEMORY : 2 * MEMORY] = torch.linspace(1, 40, MEMORY).log()

    def forward(self, features: Tensor, state: Tensor) -> tuple[Logits, Tensor]:
        """`features` is sequences x steps x channels, and `state` is sequences x STATE."""
        hidden, cells, path_state = torch.split(state, [MEMORY, MEMORY, PATH_STATE], dim=1)
        path, path_state = path_features(features[..., :TRACK].detach(), path_state)
        inputs = torch.cat([path, features[..., TRACK:]], dim=2)
        outputs, (hidden, cells) = self.memory(inputs, (hidden[None].contiguous(), cells[None].contiguous()))
        verdict = Logits(*self.verdict(outputs).split(self.sizes, dim=2))
        return verdict, torch.cat([hidden[0], cells[0], path_state], dim=1)
