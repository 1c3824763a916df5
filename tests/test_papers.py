import csv
import json
import re
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
import pytest
import safetensors.numpy
import timm
import torch
from media import cli, moving_pattern, moving_square, pushed, records, write_video

import handflow
from handflow.datasets.clips import Clip
from handflow.datasets.layouts import read_dataset
from handflow.datasets.splits import for_learning
from handflow.motion.clip_inputs import ClipInput, read_clip
from handflow.motion.trajectory import drawn
from handflow.papers.augmentation import augmented
from handflow.papers.c3d_ofmt.recipe import C3DSettings, best_share
from handflow.papers.export import CLIP_THRESHOLD
from handflow.papers.mobilenet_lstm import protocol as mobilenet_lstm
from handflow.papers.mobilenet_lstm.recipe import TwoStreamSettings
from handflow.papers.recipes import recipe_for
from handflow.papers.scorer import build
from handflow.papers.task import ClipTask
from handflow.runtime.model_file import read_model_file
from handflow.simulate.camera import Shot
from handflow.simulate.clips import frames_of
from handflow.simulate.gestures import vocabulary
from handflow.simulate.rng import Rng
from handflow.simulate.scenes import Stage
from handflow.terms import Architecture, RecipeName
from handflow.training.loop import has_fast_bfloat16
from handflow.video.frame import Frame
from handflow.video.writing import write_picture


def paper(architecture):
    return recipe_for(Architecture(architecture), RecipeName.PAPER, {}).parts[0]


def shapes_of(network, kind):
    return [tuple(layer.weight.shape) for layer in network.modules() if isinstance(layer, kind)]


def as_frames(frames):
    return [Frame(seconds, image.copy) for image, seconds in frames]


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


@pytest.mark.parametrize("kind", ["tvl1", "dis", "directed"])
@pytest.mark.parametrize("flip", [False, True])
def test_flow_inputs_point_the_way_that_the_performer_moves(kind, flip):
    flow = (
        read_clip(as_frames(moving_square(size=40)), {"flow": ClipInput(kind=kind, steps=6, pixels=64)}, flip)["flow"]
        - 128.0
    )
    assert flow[..., 0].mean() * (-1 if flip else 1) > 5 * abs(flow[..., 1].mean())


def test_a_hand_s_colour_and_size_hardly_change_its_template():
    def template(**hand):
        picture = read_clip(as_frames(moving_square(28, **hand)), {"t": ClipInput(kind="ofmt", pixels=32)}, False)["t"]
        return picture.ravel() / np.linalg.norm(picture)

    assert template(shade=230) @ template(shade=120) > 0.95
    assert template(size=20) @ template(size=26) > 0.85


def written(path, radius=8):
    """A speckled fist follows the path, with its forearm below it."""
    speckles = cv2.resize(np.random.default_rng(0).integers(90, 255, (60, 80, 3), np.uint8), (320, 240))
    for index, (x, y) in enumerate(np.rint(path).astype(int).tolist()):
        limb = cv2.line(np.zeros((120, 160, 3), np.uint8), (x + 10, y + 35), (x, y), (1, 1, 1), 9)
        cv2.circle(limb, (x, y), radius, (1, 1, 1), -1)
        yield Frame(index / 30, (limb * speckles[120 - y : 240 - y, 160 - x : 320 - x]).copy)


def through(*corners):
    return np.vstack([np.linspace(a, b, 20, endpoint=False) for a, b in pairwise(corners)])


ZED = through((55, 25), (105, 25), (55, 75), (105, 75))
ESS = ZED * (-1, 1) + (160, 0)


@pytest.mark.parametrize("radius", [7, 14])
def test_the_trajectory_shows_the_figure_whatever_the_hand_s_size(radius):
    def likeness(picture, path):
        ours, true = (cv2.GaussianBlur(each, (0, 0), 1.5).ravel() for each in (picture, drawn(path, 32)))
        return np.corrcoef(ours, true)[0, 1]

    picture = read_clip(written(ZED, radius), {"t": ClipInput(kind="trajectory", pixels=32)}, False)["t"][0]
    assert likeness(picture, ZED) > 0.8
    assert likeness(picture, ZED) > likeness(picture, ESS) + 0.1


@pytest.mark.parametrize(("kind", "blank"), [("trajectory", 0), ("directed", 128)])
def test_a_still_clip_has_a_blank_template(kind, blank):
    assert (read_clip(written(ZED[[0] * 9]), {"t": ClipInput(kind=kind, pixels=16)}, False)["t"] == blank).all()


def test_the_directed_template_tells_there_and_back_from_back_and_there():
    wanted = {"t": ClipInput(kind="directed", steps=2, pixels=16)}
    early, late = read_clip(written(through((50, 40), (110, 40), (50, 40))), wanted, False)["t"][..., 0] - 128.0
    assert early.mean() > 2
    assert late.mean() < -2


@pytest.mark.parametrize("crop", [0, 0.2])
@pytest.mark.parametrize("kind", ["rgb", "dis", "tvl1", "ofmt", "mei", "mhi", "trajectory", "directed"])
def test_inputs_are_those_that_stored_models_were_trained_on(kind, crop):
    """The file is never made again: a changed input needs a new name. The leeway is for other processors' rounding."""
    with np.load(Path(__file__).parent / "models" / "clip-1.npz") as stored:
        expected = stored[f"{kind} {crop}"]
    wanted = ClipInput(kind=kind, steps=len(expected), pixels=24, crop=crop)
    assert np.abs(read_clip(written(ZED), {"t": wanted}, True)["t"] - expected.astype(int)).mean() < 0.1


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


@pytest.mark.parametrize(
    ("architecture", "changes"),
    [
        ("c3d-ofmt", ["pixels=24", "frames=4", "template=mhi", "share=search"]),
        ("mobilenet-lstm", ["pixels=48", "frames=3", "memory=convlstm"]),
    ],
)
def test_the_paper_recipe_trains_at_a_smaller_size(patterns, backbone, tmp_path, architecture, changes):
    changes = ["epochs=2", *changes, *[f"backbone={backbone}"] * (architecture == "mobilenet-lstm")]
    options = [word for change in changes for word in ("--set", change)]
    assert (
        cli(
            "train", patterns, "--arch", architecture, "--recipe", "paper", *options, "--out", tmp_path / "m.handflow"
        ).exit_code
        == 0
    )
    assert {each.kind for each in read_model_file(tmp_path / "m.handflow").manifest.clip.values()} in (
        {"rgb", "mhi"},
        {"rgb", "tvl1"},
    )
    assert handflow.load(tmp_path / "m.handflow").classify(patterns / "test" / "bars" / "5.mp4").scores["none"] == 0
    if architecture == "mobilenet-lstm":  # Its Eq. 1 has a range for each pixel, over all the training clips.
        file = read_model_file(tmp_path / "m.handflow")
        train, _ = for_learning(read_dataset(patterns).clips, seed=0, insist=True)
        clips = [read_clip(clip.frames(), file.manifest.clip, True) for clip in train]
        frames, weights = np.concatenate([clip["frames"] for clip in clips]), safetensors.numpy.load(file.weights())
        np.testing.assert_equal(weights["parts.0.scalers.0.lowest"], frames.min(axis=0))
        np.testing.assert_equal(weights["parts.0.scalers.0.highest"], frames.max(axis=0))


def test_folds_and_a_sliding_window(tmp_path):
    def stroke(way, seed):
        frames = moving_square(24, size=18 + 2 * seed, shade=150 + 10 * seed)
        return [image[:, ::way] for image, _ in frames]

    for name, way in (("left", 1), ("right", -1)):
        (tmp_path / "data" / name).mkdir(parents=True)
        for seed in range(8):
            write_video(
                tmp_path / "data" / name / f"{seed}.mp4", [(each, n / 30) for n, each in enumerate(stroke(way, seed))]
            )
    quick = "--arch", "c3d", "--set", "epochs=25", "--set", "frames=4"
    (figures,) = records(cli("eval", tmp_path / "data", *quick, "--folds", 2, "--json"))
    assert (figures["folds"], figures["clips"]) == ([1, 1], 16)
    cli("train", tmp_path / "data", *quick, "--out", tmp_path / "m.handflow")
    there = stroke(1, 9)
    images = there[:1] * 40 + there + there[-1:] * 40 + there[::-1] + there[:1] * 40
    video = write_video(tmp_path / "live.mp4", [(each, n / 30) for n, each in enumerate(images)])
    events = records(cli("watch", video, "--model", tmp_path / "m.handflow", "--json"))
    assert [event["label"] for event in events] == ["left", "right"]
    assert [event["end"] for event in events] == pytest.approx([64 / 30, 128 / 30], abs=0.2)

    # It has seen no `none` clips, so it takes some of these for its gestures.
    model, scores = handflow.load(tmp_path / "m.handflow"), []
    for movement in (there[:12] + there[12::-1], *((there[:n] + there[n:0:-1]) * 3 for n in (4, 6))):
        stream, images = model.stream(), movement[:1] * 40 + movement + movement[-1:] * 40
        assert pushed(stream, [(each, n / 30) for n, each in enumerate(images)]) == []
        scores += [stream.summary["left"], stream.summary["right"]]
    assert max(scores) > CLIP_THRESHOLD


@pytest.mark.parametrize("command", [("eval", "--arch", "c3d"), ("reproduce", "c3d-ofmt")])
def test_grouped_folds_need_groups(patterns, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    result = cli(*command, patterns, "--grouped")
    assert (result.exit_code, "group column" in result.stderr) == (1, True)


def test_reproduce_estimates_the_paper_s_recipe_before_it_trains(patterns, tmp_path, monkeypatch):
    def stop(seen, unseen, request, *_):
        raise handflow.HandflowError(f"stopped before the {request.recipe} recipe")

    monkeypatch.setattr("handflow.workflows.reproducing.trained_once", stop)
    monkeypatch.setattr("handflow.papers.forecast._seconds_a_clip", lambda settings, batch: 9)
    said = cli("reproduce", "c3d-ofmt", patterns, "--folds", 2, "--out", tmp_path).stderr
    # 200 epochs in each of two folds, on about five clips and a third of two.
    assert re.search(r"6 models take very roughly [56] hours.*stopped before the paper recipe", said, re.DOTALL)


def rendered(gesture, seed, rate):
    stage = Stage(Shot.MEDIUM, Rng(902, seed), aspect=4 / 3)
    stage.trimmed(gesture)
    return [frame.image for frame in frames_of(stage.scene(rate, harsh=False), handflow.View.FACING, 72)]


def test_the_first_paper_is_reproduced_on_graffiti_s_layout_and_resumes(tmp_path):
    for index, name in enumerate(
        [f"{kind}_{person}_ex1" for kind in ("green", "easy_short") for person in "abc"] + ["hard_a_ex1"]
    ):
        images, lines = [], []
        for digit in vocabulary("digits")[:3]:
            clip = rendered(digit, index, 10)
            lines.append(f"{digit.label} {len(images) + 1} {len(images) + len(clip)}\n")
            images += clip
        write_video(tmp_path / f"digits_{name}.avi", [(each, n / 10) for n, each in enumerate(images)], "mpeg4", 10)
        (tmp_path / f"start_end_frames_{name}.txt").write_text("".join(lines))
    out, second = tmp_path / "out", tmp_path / "other" / "second.csv"
    second.parent.mkdir()
    second.write_text("path,label,end\n../digits_hard_a_ex1.avi,0,1\n")
    command = (
        "reproduce",
        "c3d-ofmt",
        tmp_path,
        "--second",
        second,
        "--recipe",
        "fast",
        "--folds",
        3,
        "--set",
        "epochs=2",
        "--set",
        "frames=4",
        "--out",
        out,
    )
    assert "Wrote" in cli(*command, "--run-folds", 1).output
    first = {path: path.stat().st_mtime_ns for path in (out / "models").glob("*.handflow")}
    assert cli(*command, "--run-folds", 2).exit_code == 0
    assert len(first) == 3
    assert len(list((out / "models").glob("*.handflow"))) == 6
    assert first == {path: path.stat().st_mtime_ns for path in first}
    page = (out / "results.md").read_text()
    assert "18 clips" in page
    assert all(f"| {figure} |" in page for figure in ("86.24%", "92.60%", "97.30%", "99.20%", "89.70%"))
    for suffix in ("png", "svg"):
        assert {path.stem for path in out.glob(f"*.{suffix}")} == {"curves", "confusion", "templates"}
    numbers = json.loads((out / "results.json").read_text())
    assert all("fast variant" in table["title"] and table["title"] in page for table in numbers["tables"])
    rows = list(csv.DictReader((out / "results.csv").read_text().splitlines()))
    assert [float(row["accuracy"]) for row in rows] == [score["accuracy"] for score in numbers["scores"]]
    assert [(row["dataset"], row["clips"]) for row in rows if row["model"] == "C3D"] == [
        ("first", "12"),
        ("second", "2"),
    ]


def test_the_second_paper_is_reproduced_on_jester_s_layout(tmp_path, monkeypatch):
    backbone = tmp_path / ".backbone"  # Far shallower than a MobileNet, since it is exported five times.
    timm.models.save_for_hf(timm.create_model("test_efficientnet"), backbone, safe_serialization=True)
    rows = []
    for number in range(7 * 6):
        label = (*mobilenet_lstm.JESTER_CLASSES, "Thumb Up")[number % 7]
        rows.append(f"{number};{label}\n")
        for index, image in enumerate(rendered(vocabulary("commands")[number % 7], number, 6), 1):
            write_picture(tmp_path / "20bn-jester-v1" / str(number) / f"{index:05}.jpg", image)
    (tmp_path / "jester-v1-train.csv").write_text("".join(rows))
    monkeypatch.setattr(mobilenet_lstm, "CLIPS_OF_A_CLASS", 5)
    monkeypatch.setattr(
        mobilenet_lstm, "BACKBONES", {"Small": (str(backbone), 1, 2, 0.5, 3), "Absent": ("nothing", 1, 2, 0.5, 3)}
    )
    changes = "epochs=1", "pixels=48", "frames=2", "variations=1", "grid=2", f"backbone={backbone}"
    result = cli(
        "reproduce",
        "mobilenet-lstm",
        tmp_path,
        "--recipe=fast",
        "--out",
        tmp_path / "out",
        *(w for c in changes for w in ("--set", c)),
    )
    assert result.exit_code == 0, result.output
    page = (tmp_path / "out" / "results.md").read_text()
    assert "18 clips" in page
    assert "6 to validate on and 6 to test" in page
    assert all(f"| {name} |" in page for name in ("Sum", "Max", "Concatenation", "Convolution", "91.25%", "Small"))
    assert "| Absent | weights not available" in page


def test_a_model_that_saw_no_none_clips_ignores_other_movement_in_watch(tmp_path):
    out = tmp_path / "m.handflow"
    for label, step in (("left", 1), ("right", -1)):
        (tmp_path / "data" / label).mkdir(parents=True)
        for take in range(5):
            frames = [(image[:, ::step].copy(), seconds) for image, seconds in moving_pattern("spots", take)]
            write_video(tmp_path / "data" / label / f"{take}.mp4", frames)
    assert cli("train", tmp_path / "data", "--arch", "ofmt-cnn", "--set", "epochs=40", "--out", out).exit_code == 0
    model, own = handflow.load(out), moving_pattern("spots", 1)
    falling = [(np.ascontiguousarray(image.swapaxes(0, 1)), seconds) for image, seconds in own]
    fired = []
    for frames in (own, falling):
        stream = model.stream()
        fired.append([event.label for event in pushed(stream, frames) + stream.finish()])
    assert fired == [["left"], []]
