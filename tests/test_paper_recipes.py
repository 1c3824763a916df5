"""The papers' networks, augmentation and settings."""

from pathlib import Path

import numpy as np
import pytest
import torch
from media import cli

from handflow.datasets.clips import Clip
from handflow.datasets.splits import for_learning
from handflow.motion.clip_inputs import ClipInput
from handflow.papers.augmentation import augmented
from handflow.papers.c3d_ofmt.recipe import C3DSettings, best_share
from handflow.papers.mobilenet_lstm.recipe import TwoStreamSettings
from handflow.papers.recipes import recipe_for
from handflow.papers.scorer import build
from handflow.papers.task import ClipTask
from handflow.terms import Architecture, RecipeName
from handflow.training.loop import has_fast_bfloat16


def paper(architecture):
    return recipe_for(Architecture(architecture), RecipeName.PAPER, {}).parts[0]


def shapes_of(network, kind):
    return [tuple(layer.weight.shape) for layer in network.modules() if isinstance(layer, kind)]


def test_c3d_has_the_paper_s_layers():
    network = build(paper("c3d").network, 10)
    assert shapes_of(network, torch.nn.Conv3d) == [
        (b, a, 3, 3, 3) for a, b in ((3, 64), (64, 128), (128, 256), (256, 256), (256, 256))
    ]
    assert shapes_of(network, torch.nn.Linear) == [(2048, 256 * 4 * 4), (1024, 2048), (10, 1024)]
    assert network.stages[0](torch.zeros(1, 3, 4, 8, 8)).shape[2:] == (4, 4, 4)  # The first pooling keeps time.


def test_c3d_s_gradients_are_right_in_mixed_precision():
    torch.manual_seed(0)
    network, frames = build(C3DSettings(pixels=16), 4).eval(), 255 * torch.rand(4, 16, 16, 16, 3)
    gradients = []
    for mixed in (False, True):
        with torch.autocast("cpu", enabled=mixed and has_fast_bfloat16()):
            loss = network(frames).float()[:, 0].sum()
        gradients.append(torch.autograd.grad(loss, [stage[0].weight for stage in network.stages]))
    assert all((exact - rough).norm() < 0.5 * exact.norm() for exact, rough in zip(*gradients, strict=True))


def test_a_run_that_diverges_writes_no_model(patterns, tmp_path):
    changes = (word for change in ("rate=9", "epochs=30", "pixels=16") for word in ("--set", change))
    result = cli(
        "train",
        patterns,
        "--arch",
        "c3d",
        "--recipe",
        "paper",
        "--set",
        "frames=2",
        *changes,
        "--out",
        tmp_path / "m.handflow",
    )
    assert "training diverged" in result.stderr
    assert not list(tmp_path.iterdir())


def test_the_template_network_has_the_paper_s_layers():
    network = build(paper("ofmt-cnn").network, 10)
    assert shapes_of(network, torch.nn.Conv2d) == [(32, 1, 3, 3), (64, 32, 5, 5)]
    assert [shape[0] for shape in shapes_of(network, torch.nn.Linear)] == [1024, 10]


def test_the_two_stream_network_comes_near_the_paper_s_size():
    network = build(paper("mobilenet-lstm").network, 6, pretrained=False)
    assert network.sequencer.memory.input_size == 1280 * 4 * 4
    assert sum(each.numel() for each in network.parameters()) == pytest.approx(24.4e6, rel=0.08)


@pytest.mark.parametrize(
    ("architecture", "rates"),
    [
        ("c3d", {0: 1e-2, 24: 1e-2, 25: 1e-3, 50: 1e-4, 99: 1e-5}),
        ("ofmt-cnn", {24: 1e-2, 25: 1e-3, 49: 1e-3}),
        ("mobilenet-lstm", {0: 1e-2, 49: 1e-2}),
    ],
)
def test_the_paper_s_learning_rates(architecture, rates):
    schedule = paper(architecture).schedule
    task = ClipTask(torch.nn.Linear(1, 1), schedule, None, epoch_steps=7, steps=7 * schedule.epochs)
    assert {epoch: schedule.rate * task.rate_share(7 * epoch + 3) for epoch in rates} == pytest.approx(rates)
    assert schedule.epochs == max(rates) + 1


def test_ungrouped_validation_leaves_every_person_in_training():
    clips = [Clip(Path(f"{n}.mp4"), "ab"[n % 2], group=str(n // 10)) for n in range(100)]
    for grouped, people in ((True, 9), (False, 10)):
        train, val = for_learning(clips, seed=0, insist=True, grouped=grouped)
        assert (len({clip.group for clip in train}), len(val)) == (people, 10)


def test_augmentation_turns_flow_with_the_picture_and_never_flips():
    picture, flow = torch.zeros(64, 1, 33, 33, 3), torch.full((64, 1, 33, 33, 2), 128.0)
    picture[:, :, 15:18, 24:27], flow[..., 0] = 255, 178  # A spot right of the middle, and flow to the right.
    inputs = {name: ClipInput(kind=name, pixels=33) for name in ("rgb", "dis")}
    picture, flow = augmented([picture, flow], inputs, paper("ofmt-cnn").schedule.model_copy(update={"shift": 0}))
    weights, offsets = picture[:, 0, ..., 0], torch.arange(33) - 16
    spot = torch.stack([weights.sum(1) @ offsets.float(), weights.sum(2) @ offsets.float()], dim=1)
    assert torch.cosine_similarity(spot, flow[:, 0, 16, 16] - 128).min() > 0.995
    assert 15 < (spot[:, 1] / spot[:, 0]).atan().rad2deg().abs().max() < 35


def test_shear_is_in_degrees():
    picture = torch.zeros(200, 1, 65, 65, 3)
    picture[:, :, 55:58, 31:34] = 255  # Straight below the middle.
    schedule = paper("c3d").schedule.model_copy(update={"shear": 20})
    (picture,) = augmented([picture], {"rgb": ClipInput(kind="rgb", pixels=65)}, schedule)
    weights, offsets = picture[:, 0, ..., 0], torch.arange(65.0) - 32
    sines = (weights.sum(1) @ offsets) / (weights.sum(2) @ offsets)
    assert sines.arcsin().rad2deg().abs().max() == pytest.approx(20, abs=1)


def test_the_template_network_s_sgd_has_momentum():
    (optimiser,) = ClipTask(torch.nn.Linear(1, 1), paper("ofmt-cnn").schedule, None, 1, 1).optimisers()
    assert optimiser.defaults["momentum"] == 0.9


def test_a_large_batch_gets_the_same_gradients_and_keeps_few_activations(backbone, monkeypatch):
    settings = TwoStreamSettings(backbone=str(backbone), stage="middle", pixels=64, frames=6)
    model, inputs = build(settings, 2), [255 * torch.rand(2, *each.shape) for each in settings.inputs.values()]
    model.spatial.eval(), model.temporal.eval()  # Batch norm would differ.
    gradients, kept = [], []
    for most in (32, 4):
        monkeypatch.setattr("handflow.papers.mobilenet_lstm.network.MOST_PICTURES", most)
        sizes = []
        with torch.autograd.graph.saved_tensors_hooks(lambda x, to=sizes: to.append(x.numel()) or x, lambda x: x):
            loss = model(*inputs)[0, 0]
        gradients.append(torch.autograd.grad(loss, next(model.temporal.parameters()))[0])
        kept.append(sum(sizes))
    assert (gradients[0] - gradients[1]).norm() < 0.01 * gradients[0].norm()
    assert kept[1] < kept[0] / 3


@pytest.mark.parametrize("fusion", ["sum", "max", "concat", "conv"])
@pytest.mark.parametrize("memory", ["lstm", "convlstm"])
def test_both_streams_and_the_first_step_reach_the_answer(backbone, fusion, memory):
    settings = TwoStreamSettings(
        backbone=str(backbone), stage="middle", pixels=64, frames=3, fusion=fusion, memory=memory
    )
    inputs = [(255 * torch.rand(1, *each.shape)).requires_grad_() for each in settings.inputs.values()]
    build(settings, 2).eval()(*inputs)[0, 0].backward()
    assert all(each.grad[0, 0].abs().sum() > 0 for each in inputs)


def test_the_share_is_the_best_on_the_given_clips_and_otherwise_the_paper_s():
    sure, unsure = np.array([[1.0, 0]]), np.array([[0.2, 0.8]])
    assert best_share(sure, unsure, np.array([1])) == 0.3
    assert best_share(sure, sure, np.array([0])) == 0.6


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("epoch=3", "has no setting epoch; it has batch"),
        ("template=mhl", "'ofmt', 'mei' or 'mhi'"),
        ("share=2", "from 0 to 1"),
    ],
)
def test_a_bad_setting_is_named(patterns, tmp_path, change, cause):
    assert (
        cause in cli("train", patterns, "--arch", "c3d-ofmt", "--set", change, "--out", tmp_path / "m.handflow").stderr
    )
