"""Rendered takes become batches, with what the network should say at every step."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor

from handflow.arrays import Floats
from handflow.motion.inputs import CONTEXT_NAMES, squash_velocity
from handflow.simulate.corpus import SceneSequence
from handflow.simulate.invention import INVENTED
from handflow.terms import NONE
from handflow.training.targets import Targets, targets

_TWINS = {"swipe_left": "swipe_right", "circle_cw": "circle_ccw"}
_SYMMETRIC = ("swipe_up", "swipe_down", "wave", "push", "pull", INVENTED)
_MIRRORED = _TWINS | {b: a for a, b in _TWINS.items()} | {each: each for each in _SYMMETRIC}


class Pool(NamedTuple):
    """Takes of one kind, and how many of them each batch has."""

    subject: str
    size: int
    traced: bool = False

    @property
    def kind(self) -> tuple[str, bool]:
        return self.subject, self.traced


class Group(NamedTuple):
    """Takes of one pool, as sequences x steps.

    For traced takes, the context is the elapsed time alone, and the hand and its velocity are the take's own.
    """

    maps: Tensor
    context: Tensor
    hand: Tensor  # In shares of the window from its middle.
    velocity: Tensor
    wanted: Targets


def mirrored(take: SceneSequence) -> SceneSequence:
    """The take itself, if it has a gesture such as a digit, whose mirror image is no gesture."""
    if not take.maps.size or any(label not in _MIRRORED for label in take.spans["label"]):
        return take
    rows = take.maps.reshape(-1, *take.maps.shape[2:])
    maps = np.asarray(cv2.flip(rows, 1), np.int8).reshape(take.maps.shape)  # NumPy's own flip is far slower.
    spans = take.spans.copy()
    maps[..., 0] *= -1
    spans["label"] = [_MIRRORED[label] for label in spans["label"]]
    context = take.context * np.array([-1 if name.endswith("_x") else 1 for name in CONTEXT_NAMES], np.float32)
    hand = take.hand * np.array([-1, 1, -1, 1], np.float32)
    return replace(take, maps=maps, context=context, hand=hand, spans=spans)


def _group(takes: list[SceneSequence], labels: Sequence[str]) -> Group:
    """The takes are of nearly one length; longer ones lose their first few steps."""
    steps = min(len(take.seconds) for take in takes)
    indices = {label: index for index, label in enumerate(labels)}
    rows = [(take.maps, *_inputs(take), *targets(take.seconds, take.spans, indices)) for take in takes]
    maps, context, hand, velocity, *wanted = (
        torch.from_numpy(np.stack([each[-steps:] for each in column])) for column in zip(*rows, strict=True)
    )
    return Group(maps, context, hand, velocity, Targets(*wanted))


def _inputs(take: SceneSequence) -> tuple[Floats, Floats, Floats]:
    """The context, hand and velocity of a Group."""
    if not take.maps.size:
        return take.elapsed, take.hand[:, :2], take.hand[:, 2:]
    velocity = squash_velocity((take.hand[:, 2:] / take.told("side")).view(np.complex64)).view(np.float32)
    return take.context, (take.hand_in_picture - take.context[:, :2]) / take.context[:, 2:4], velocity


class Groups:
    """The batch with a given number."""

    def __init__(self, takes: Mapping[Pool, list[SceneSequence]], labels: Mapping[str, Sequence[str]]) -> None:
        self._takes, self._labels = takes, labels
        self._orders: dict[Pool, tuple[int, Floats]] = {}

    def __call__(self, number: int) -> dict[Pool, Group]:
        generator, batch = np.random.default_rng(number), {}
        for pool, takes in self._takes.items():
            epoch, row = divmod(number, len(takes) // pool.size)
            chosen = [takes[each] for each in self._order(pool, epoch)[row]]
            chosen = [mirrored(take) if generator.random() < 0.5 else take for take in chosen]
            batch[pool] = _group(chosen, self._labels.get(pool.subject, [NONE]))
        return batch

    def _order(self, pool: Pool, epoch: int) -> Floats:
        """Rows of takes of about one length, so that nothing needs padding."""
        if pool not in self._orders or self._orders[pool][0] != epoch:
            generator, takes = np.random.default_rng([epoch, pool.size]), self._takes[pool]
            chosen = generator.permutation(len(takes))[: len(takes) // pool.size * pool.size]
            by_length = chosen[np.argsort([len(takes[each].seconds) for each in chosen], kind="stable")]
            self._orders[pool] = epoch, generator.permutation(by_length.reshape(-1, pool.size))
        return self._orders[pool][1]
