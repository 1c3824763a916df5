"""Training the papers' networks, and running their protocols."""

import csv
import json
import re

import numpy as np
import pytest
import safetensors.numpy
import timm
from media import cli, moving_pattern, moving_square, pushed, records, write_video

import handflow
from handflow.datasets.layouts import read_dataset
from handflow.datasets.splits import for_learning
from handflow.motion.clip_inputs import read_clip
from handflow.papers.export import CLIP_THRESHOLD
from handflow.papers.mobilenet_lstm import protocol as mobilenet_lstm
from handflow.runtime.model_file import read_model_file
from handflow.simulate.camera import Shot
from handflow.simulate.clips import frames_of
from handflow.simulate.gestures import vocabulary
from handflow.simulate.rng import Rng
from handflow.simulate.scenes import Stage
from handflow.video.writing import write_picture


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
