"""The losses of the three networks. Their data is held on the training device, and batches are drawn there."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.optim import Optimizer

from handflow.networks.detector import CELLS_A_ROW, ROWS, STRIDE, Detector
from handflow.networks.event_head import EventHead
from handflow.networks.pose import PoseClassifier
from handflow.runtime.hands import detections as columns
from handflow.runtime.hands import tracks
from handflow.runtime.hands.detections import CROP_PALMS, CROP_PIXELS, HEIGHT, WIDTH
from handflow.training.hands.augment import degraded
from handflow.training.hands.config import Training
from handflow.training.hands.crops import MARGIN, NO_HAND, SOME_HAND
from handflow.training.hands.sequences import CHANCE, GOING_ON, LABELS
from handflow.training.hands.truth import DOUBTFUL
from handflow.training.task import ACCURACY, LOSS, Task, muon_and_adamw, rise_and_fall

Tensors = Mapping[str, Tensor]


class OnDeviceTask(Task):
    """Each batch mixes two sets of data, the second at `Training.second_share`."""

    best_by = None
    network: nn.Module

    def __init__(self, first: Tensors, second: Tensors, training: Training) -> None:
        super().__init__()
        self._sets, self._training = (first, second), training
        of_second = round(training.batch * training.second_share)
        self._counts = training.batch - of_second, of_second

    def optimisers(self) -> list[Optimizer]:
        return muon_and_adamw(self.parameters(), self._training.rate)

    def rate_share(self, step: int) -> float:
        return rise_and_fall(step, self._training.steps, 1 + self._training.steps // 40)

    def drawn(self, *names: str) -> list[Tensor]:
        picks = [
            torch.randint(len(each[names[0]]), (count,), device=self.device)
            for each, count in zip(self._sets, self._counts, strict=True)
        ]
        return [torch.cat([each[name][rows] for each, rows in zip(self._sets, picks, strict=True)]) for name in names]

    def odds(self, probability: float) -> Tensor:
        return torch.rand(self._training.batch, device=self.device) < probability


class DetectorTask(OnDeviceTask):
    """Rendered pairs, then real ones. The heatmap has CenterNet's focal loss."""

    network: Detector
    mirror: Tensor
    weights: Tensor
    SPECK_PIXELS = 4.2

    def __init__(self, first: Tensors, second: Tensors, training: Training) -> None:
        super().__init__(first, second, training)
        self.network = Detector()
        weights = (
            [0.0, 0.5, 0.5, 1]
            + [0.5] * 2
            + [0.3] * 2
            + [0.15] * 2
            + [0.4]
            + [0.3] * 6
            + [0.25] * 3
            + [0.12] * 3
            + [0.25] * 3
        )
        self.register_buffer("mirror", torch.from_numpy(columns.MIRROR), persistent=False)
        self.register_buffer("weights", torch.tensor(weights), persistent=False)

    def measure(self, batch: int) -> dict[str, Tensor]:
        pictures, truth = self._varied(*self.drawn("pictures", "detections"))
        features = self.network.features(degraded(pictures))
        logits = self.network.heat(features)[..., 0].float()
        present, doubtful, size = truth[..., 0] > 0, truth[..., 0] < 0, truth[..., columns.SIZE]
        place = truth[..., columns.PLACE].clamp(truth.new_zeros(2), truth.new_tensor([WIDTH, HEIGHT]) - 0.01)
        squared = (place[:, :, None] - self.network.centres).square().sum(-1)
        nearness = (-squared / (2 * (0.3 * size[..., None]).clamp(min=4.5) ** 2)).exp()
        excused = ((squared < (1.2 * size[..., None] + STRIDE) ** 2) & doubtful[..., None]).any(1)
        negative = (1 - (nearness * present[..., None]).amax(1)) ** 4 * ~excused
        # The best of the cells near a palm stands for it, so that it scores as well at a cell's edge.
        near = (nearness > 0.6) | (squared == squared.amin(-1, keepdim=True))
        best, cells = torch.where(near, logits[:, None], -30).max(-1)
        negative = negative * ~(near & present[..., None]).any(1)
        hands = present.sum().clamp(min=1)
        missed = (functional.softplus(-best) * (1 - best.sigmoid()) * present).sum() / hands
        invented = (functional.softplus(logits) * logits.sigmoid() * negative).sum() / hands
        any_near = (near * torch.rand_like(squared)).argmax(-1)
        cells = torch.where(torch.rand_like(size) < 0.6, cells, any_near).clamp(max=ROWS * CELLS_A_ROW - 1)
        wanted = self.network.encoded(truth, cells)
        known = wanted.isfinite() & present[..., None]
        errors = functional.smooth_l1_loss(
            self.network.codes(features, cells), wanted.nan_to_num(0, 0, 0), reduction="none", beta=0.08
        )
        errors = (errors * known).sum((0, 1)) / hands
        described = (errors * self.weights).sum()
        measures = {
            "missed": missed,
            "invented": invented,
            "flow": errors[columns.FLOW].mean(),
            "shape": errors[columns.SHAPE].mean(),
        }
        return measures | {LOSS: 1.5 * (missed + invented) + described}

    def _varied(self, pictures: Tensor, detections: Tensor) -> tuple[Tensor, Tensor]:
        """Backwards, mirrored, held still or shifted. Samples are in no order, so a slice is as good as a draw."""
        pictures[::2], detections[::2] = pictures[::2].flip(1), detections[::2].flip(1)
        truth = detections[:, 0]
        for mirrored in (slice(0, None, 4), slice(1, None, 4)):
            pictures[mirrored] = pictures[mirrored].flip(3)
            truth[mirrored] *= self.mirror
            truth[mirrored, :, columns.X] = WIDTH - truth[mirrored, :, columns.X]
        pictures[::11, 1], truth[::11, :, columns.CHANGES] = pictures[::11, 0], 0
        right, down = torch.randint(-STRIDE // 2, STRIDE // 2 + 1, (2,)).tolist()
        for side, shift in ((2, down), (3, right)):
            pictures = pictures.roll(shift, side)
            edge = pictures.narrow(side, shift if shift >= 0 else shift - 1, 1).clone()
            pictures.narrow(side, min(shift, 0), abs(shift)).copy_(edge)
        # A speck that keeps still makes no gesture, and learning to find it would take most of the network.
        is_speck = (truth[..., columns.SIZE] < self.SPECK_PIXELS) & (truth[..., columns.SCORE] > 0)
        truth[..., columns.SCORE].masked_fill_(is_speck & (truth[..., columns.FLOW].norm(dim=-1) < 0.1), DOUBTFUL)
        truth[..., columns.X] += right
        truth[..., columns.Y] += down
        return pictures, truth


class PoseTask(OnDeviceTask):
    """Rendered crops, then real ones. Each is cut as roughly as the detector would place it."""

    network: PoseClassifier

    def __init__(self, first: Tensors, second: Tensors, training: Training) -> None:
        super().__init__(first, second, training)
        self.network = PoseClassifier()

    def measure(self, batch: int) -> dict[str, Tensor]:
        pictures, classes, landmarks = self.drawn("pictures", "classes", "landmarks")
        with torch.autocast(self.device.type, enabled=False):
            crops, places = self._cut(pictures, landmarks)
        # Fingers that cannot be seen teach nothing, so few crops are degraded in full.
        crops = crops.lerp(degraded(crops[:, None])[:, 0], torch.rand(len(crops), 1, 1, 1, device=self.device))
        logits, located, _ = self.network.outputs(crops)
        named = functional.cross_entropy(logits, classes, ignore_index=SOME_HAND, label_smoothing=0.02)
        is_hand = (classes != NO_HAND)[:, None]
        unnamed = -((1 - logits.softmax(-1)[:, NO_HAND]).clamp(min=1e-6).log() * (classes == SOME_HAND)).mean()
        errors = functional.smooth_l1_loss(located, places.nan_to_num(), reduction="none", beta=0.05) * is_hand
        right = (logits.argmax(-1) == classes).sum() / (classes != SOME_HAND).sum()
        return {
            LOSS: named + unnamed + 1.5 * errors[:, :3].mean() + 5 * errors[:, 3:].mean(),
            ACCURACY: right,
            "landmarks": errors[:, 3:].mean(),
        }

    def _cut(self, pictures: Tensor, landmarks: Tensor) -> tuple[Tensor, Tensor]:
        count = len(pictures)
        noise = (
            torch.randn(count, 5, device=self.device).clamp(-2.2, 2.2) * torch.rand(count, 1, device=self.device).sqrt()
        )
        turn, zoom, stretch, shift = 0.17 * noise[:, 0], 0.22 * noise[:, 1], 0.08 * noise[:, 2], 0.25 * noise[:, 3:]
        across = (zoom + stretch).exp() * torch.where(self.odds(0.5), -1, 1)
        rotation = torch.stack([turn.cos(), -turn.sin(), turn.sin(), turn.cos()], -1).view(count, 2, 2)
        matrix = rotation * torch.stack([across, (zoom - stretch).exp()], -1)[:, None]
        affine = torch.cat([matrix, shift[..., None] * 2 / CROP_PALMS], -1) / MARGIN
        grid = functional.affine_grid(affine, [count, 3, CROP_PIXELS, CROP_PIXELS], align_corners=False)
        crops = functional.grid_sample(pictures.permute(0, 3, 1, 2).float(), grid, align_corners=False)
        # A hand is often at the edge of the frame, beyond which the crop is black.
        edges = (0.3 + 4 * torch.rand(count, 2, 1, 1, 2, device=self.device)) * 1.15
        crops = crops.permute(0, 2, 3, 1) * ((grid > -edges[:, 0]) & (grid < edges[:, 1])).all(-1, keepdim=True)
        points = (functional.pad(landmarks, (0, 0, 1, 0)) - shift[:, None]) @ torch.linalg.inv_ex(matrix)[0].mT
        return crops, torch.cat([points[:, 0], -zoom[:, None], points[:, 1:].flatten(1)], -1)


class EventTask(OnDeviceTask):
    """Tracks from rendered video, then traced ones. A gesture is judged by its best step, as a listener would."""

    network: EventHead
    mirror: Tensor
    mirrored_labels: Tensor
    STEPS, STRETCH = 160, 16
    FALSE_EVENT_WEIGHT = 2.0

    def __init__(self, first: Tensors, second: Tensors, training: Training) -> None:
        super().__init__(first, second, training)
        self.network = EventHead(len(LABELS))
        swaps = {"swipe_left": "swipe_right", "circle_cw": "circle_ccw"}
        swaps |= {second: first for first, second in swaps.items()}
        self.register_buffer("mirror", torch.from_numpy(tracks.MIRROR), persistent=False)
        self.register_buffer(
            "mirrored_labels", torch.tensor([LABELS.index(swaps.get(each, each)) for each in LABELS]), persistent=False
        )
        self._starts = [(each["observations"][:, tracks.AGE] == 0).nonzero()[:, 0] for each in self._sets]

    def measure(self, batch: int) -> dict[str, Tensor]:
        steps = torch.arange(self.STEPS, device=self.device)[:, None]
        rows = [
            starts[torch.randint(len(starts), (count,), device=self.device)] + steps
            for starts, count in zip(self._starts, self._counts, strict=True)
        ]
        seen, targets = (
            torch.cat([each[name][at % len(each[name])] for each, at in zip(self._sets, rows, strict=True)], 1).float()
            for name in ("observations", "targets")
        )
        mirrored, labels, asked = self.odds(0.5), targets[..., 0].long(), targets[..., 1]
        labels = torch.where(mirrored, self.mirrored_labels[labels], labels)
        logits, timing, _ = self.network.outputs(self._unsure(torch.where(mirrored[:, None], seen * self.mirror, seen)))
        logs = logits.log_softmax(-1)
        own = logs.gather(-1, labels[..., None])[..., 0]
        wrong = -torch.where(labels > 0, torch.logaddexp(own, logs[..., 0]), own)
        may_fire = asked == CHANCE
        numbers = (may_fire & ~may_fire.roll(1, 0)).cumsum(0) * may_fire
        best = own.new_full((self.STEPS, own.shape[1]), -1e4).scatter_reduce(0, numbers, own, "amax")
        whole = (best > -1e4) & (steps > 0) & (steps != numbers[-1])
        gestures = whole.sum().clamp(min=1)
        missed = -(best * whole).sum() / gestures
        invented = wrong.unflatten(0, (-1, self.STRETCH)).amax(1).sum() / gestures
        going_on = -(own * (asked == GOING_ON)).sum() / gestures
        timed = (
            functional.smooth_l1_loss(timing, targets[..., 2:], reduction="none", beta=0.1).sum(-1)
            * own.exp().detach()
            * (labels > 0)
        ).sum() / gestures
        loss = missed + self.FALSE_EVENT_WEIGHT * invented + 0.04 * (going_on + timed)
        return {
            LOSS: loss,
            "missed": missed,
            "invented": invented,
            "recall": ((best.exp() > 0.5) & whole).sum() / gestures,
        }

    def _unsure(self, seen: Tensor) -> Tensor:
        """On real video the detector is less sure, and wrong in ways that last. No one cue must be leant on."""
        sequences = seen.shape[1]

        def noise(*shape: int) -> Tensor:
            return torch.randn(*shape, device=self.device)

        shape, width = seen[..., columns.SHAPE], columns.SHAPE.stop - columns.SHAPE.start
        spread = (
            seen.new_tensor([0.15] * 2 + [0.4] * 4 + [0.15] * 3 + [0.25] * 3 + [0.15] * 3) * noise(sequences, 1).abs()
        )
        drift = functional.interpolate(noise(sequences, width, self.STEPS // 8), self.STEPS, mode="linear").permute(
            2, 0, 1
        )
        seen[..., columns.SHAPE] = shape * (1 + 0.12 * noise(sequences, width)) + spread * (
            noise(sequences, width) + 0.7 * drift
        )
        seen[..., columns.CHANGES] *= (0.1 * noise(sequences, 1) + 0.08 * noise(self.STEPS, sequences, 7)).exp()
        seen[..., columns.SCORE] **= (0.25 * noise(sequences) + 0.1).exp()
        return seen


class SteadyHandTask(EventTask):
    """For the last stage. Many people swipe without turning the hand, so its turn is hidden in some sequences."""

    def _unsure(self, seen: Tensor) -> Tensor:
        turn = slice(columns.AXIS.start, columns.NORMAL.stop)
        another = seen[self.STEPS // 2].roll(1, 0)[:, turn]
        seen[..., turn] = torch.where(self.odds(0.5)[:, None], another, seen[..., turn])
        return super()._unsure(seen)
