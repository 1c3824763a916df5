"""The built-in models learn together: one encoder, and a head for each set of gestures."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.optim import Optimizer

from handflow.motion.inputs import MAP_NAMES
from handflow.motion.paths import TRACK
from handflow.networks.stream import EMBEDDING, GRID, STATE, Encoding, GestureHead, Logits, MotionEncoder, encode_many
from handflow.simulate.repertoire import EVERYDAY
from handflow.training.batches import Group, Pool
from handflow.training.targets import Targets, step_losses
from handflow.training.task import LOSS, Task, muon_and_adamw, rise_and_fall
from handflow.training.tracing import traced_features

LEARNING_RATE = 3e-3
CARRIED_SHARE = 0.45
_LOSS_WEIGHTS = {"commands": 2.0, "hand": 3.0, "shapes": 1.5, "traced digits": 2.0}


class MotionTask(Task):
    def __init__(self, labels: Mapping[str, Sequence[str]], steps: int) -> None:
        super().__init__()
        self.encoder = MotionEncoder()
        self.heads = nn.ModuleDict({name: GestureHead(len(each) - 1) for name, each in labels.items()})
        self._steps = steps
        self._states: dict[str, dict[str, Tensor]] = {name: {} for name in labels}

    def optimisers(self) -> list[Optimizer]:
        return muon_and_adamw(self.parameters(), LEARNING_RATE)

    def rate_share(self, step: int) -> float:
        return rise_and_fall(step, self._steps, 100)

    def measure(self, batch: dict[Pool, Group]) -> dict[str, Tensor]:
        losses = self._losses(batch)
        return losses | {LOSS: torch.stack([loss * _LOSS_WEIGHTS.get(name, 1) for name, loss in losses.items()]).sum()}

    def _losses(self, batch: dict[Pool, Group]) -> dict[str, Tensor]:
        rendered = {pool.subject: group for pool, group in batch.items() if not pool.traced}
        traced = {pool.subject: group for pool, group in batch.items() if pool.traced}
        maps = torch.cat([self._varied(group.maps).flatten(0, 1) for group in rendered.values()])
        context, hand, velocity = (
            torch.cat([getattr(group, name).flatten(0, 1) for group in rendered.values()])
            for name in ("context", "hand", "velocity")
        )
        encoding = encode_many(self.encoder, maps, context)
        pieces = encoding.features.split([group.wanted.event.numel() for group in rendered.values()])
        features = dict(zip(rendered, pieces, strict=True))
        losses = {"hand": _hand_loss(encoding, hand, velocity, self.encoder.cell_centres)}
        for name in self.heads:
            own, everyday = (
                self._head_loss(
                    name,
                    subject,
                    self._thinned(features[subject], rendered[subject], name in traced),
                    rendered[subject],
                )
                for subject in (name, EVERYDAY)
            )
            losses[name] = own + everyday
        for name, group in traced.items():
            noisy = traced_features(group.hand, group.velocity, group.context)
            losses[f"traced {name}"] = self._head_loss(name, "traced", noisy, group)
        return losses

    def _thinned(self, features: Tensor, group: Group, often_bare: bool) -> Tensor:
        """Dropout. A head that learns from traced takes must not come to depend on the embedding, which they lack."""
        track, embedding = torch.split(features.view(*group.wanted.event.shape, -1), [TRACK, EMBEDDING], dim=2)
        if self.training and often_bare:
            embedding = embedding * (torch.rand(len(embedding), 1, 1, device=embedding.device) < 0.75)
        return torch.cat([track, functional.dropout(embedding, 0.12, self.training)], dim=2)

    def _varied(self, maps: Tensor) -> Tensor:
        """Real flow and contrast are weaker or stronger than rendered ones, and stripes behind a hand skew its flow."""
        if not self.training:
            return maps.float()
        gains = torch.empty(len(maps), len(MAP_NAMES), device=maps.device).uniform_(0.7, 1.25)
        gains[:, 1:4:2] = gains[:, 0:4:2]  # Flow has one gain, and so have change and its history.
        mixing = gains.diag_embed()
        skew = (2 * torch.rand(len(maps), 1, 1, device=maps.device) - 1).clamp(min=0)
        rng = torch.rand(len(maps), 2, 2, device=maps.device)
        # Each direction is weakened, and leaks into the other.
        mixing[:, :2, :2] *= 1 - 0.7 * skew * rng
        mixing[:, :2, :2] += 1.2 * skew * (2 * rng - 1) * (1 - torch.eye(2, device=maps.device))
        # Eight cells at a time, since a product over five channels is slow.
        wide = torch.kron(torch.eye(8, device=maps.device), mixing)
        precision = torch.bfloat16 if torch.is_autocast_enabled(maps.device.type) else torch.float32
        return (maps.view(len(maps), -1, wide.shape[2]).to(precision) @ wide).view(maps.shape)

    def _head_loss(self, name: str, subject: str, features: Tensor, group: Group) -> Tensor:
        """Some sequences go on from where the last batch ended, since a live stream is never fresh for long.

        They take the states of every subject, or a head would learn that no gesture follows everyday motion.
        """
        state = features.new_zeros(len(features), STATE)
        carried = torch.zeros(len(features), dtype=torch.bool, device=features.device)
        if self.training and self._states[name]:
            carried = torch.rand(len(features), device=features.device) < CARRIED_SHARE
            ended = torch.cat(list(self._states[name].values()))
            state = ended[torch.randint(len(ended), carried.shape, device=ended.device)] * carried[:, None]
        with torch.autocast(features.device.type, enabled=False):
            verdict, state = self.heads[name](features, state)
        if self.training:
            self._states[name][subject] = state.detach()
        return _gesture_loss(verdict, group.wanted, carried)


def _gesture_loss(verdict: Logits, wanted: Targets, carried: Tensor) -> Tensor:
    event, summary, timing = step_losses(verdict, wanted)
    # A false event takes only one bad step, so each sequence's worst step counts apart from the mean.
    worst = (event * (wanted.event == 0)).amax(dim=1)
    # A carried state remembers another scene's gesture, so only fresh sequences can teach a summary of `none`.
    summary = summary * torch.where(wanted.summary > 0, 1, ~carried[:, None] / (1 - CARRIED_SHARE))
    each_step = event + 0.1 * timing + 0.15 * summary
    loss: Tensor = (each_step.sum(dim=1) / 30 + 0.03 * worst + 0.25 * summary[:, -1]).mean()
    return loss


def _hand_loss(encoding: Encoding, hand: Tensor, velocity: Tensor, cell_centres: Tensor) -> Tensor:
    """Knowing where the hand is and how it moves makes the encoder useful for any path."""
    inside = (hand.abs() < 0.55).all(dim=1)
    moving = inside & (velocity.norm(dim=1) > 0.12)
    nearness = (-((hand[:, None] - cell_centres) ** 2).sum(dim=2) * GRID**2 / 0.6).softmax(dim=1)
    place = functional.cross_entropy(encoding.attention, nearness, reduction="none") * moving
    miss = ((encoding.attention.softmax(dim=1)[..., None] * cell_centres).sum(dim=1) - hand).abs().sum(dim=1) * moving
    speed = functional.smooth_l1_loss(encoding.velocity, velocity * inside[:, None], reduction="none", beta=0.1)
    presence = functional.binary_cross_entropy_with_logits(encoding.presence, moving.float(), reduction="none")
    loss: Tensor = (0.15 * place + miss + 1.5 * speed.sum(dim=1) + 0.2 * presence).mean()
    return loss
