import json
import os
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
from media import FIGURES, cli, crossing_disc, perform, pushed, records, write_folder

import handflow
from handflow.datasets.cache import cache_folder
from handflow.datasets.clips import Clip
from handflow.datasets.survey import Checked
from handflow.runtime.model_file import read_model_file
from handflow.simulate.camera import Shot
from handflow.simulate.clips import frames_of
from handflow.simulate.gestures import Gesture
from handflow.simulate.rng import Rng
from handflow.simulate.scenes import Stage, idle
from handflow.teaching.likeness import Likeness
from handflow.training.config import TrainConfig
from handflow.workflows import training


def events_in(model, frames):
    stream = model.stream()
    return [event.label for event in pushed(stream, frames) + stream.finish()]


def drawn(points, seed):
    return perform(Gesture("any", (np.array(points, float),), size=(0.6, 0.9)), seed)[0]


def test_untrimmed_clips_teach_a_model_that_works_live(figures, taught):
    (result,) = records(cli("eval", figures, "--model", taught, "--events", "--json"))
    assert result["accuracy"] >= 11 / 12
    assert result["events"]["recall"] >= 10 / 12
    assert result["events"]["false_events"] <= 1
    assert read_model_file(taught).manifest.backbone is None


def test_a_dataset_with_splits_is_scored_on_its_test_split(figures, taught):
    assert records(cli("eval", figures, "--model", taught, "--json"))[0]["clips"] == 12
    assert records(cli("eval", figures, "--model", taught, "--split", "train", "--json"))[0]["clips"] == 6
    assert "has no val split" in cli("eval", figures, "--model", taught, "--split", "val").stderr


def test_it_ignores_everyday_motion_without_having_been_shown_any(taught):
    model, events = handflow.load(taught), []
    for seed in range(20):
        rng = Rng(901, seed)
        stage = Stage(Shot.MEDIUM, rng)
        idle(stage, rng)
        frames = frames_of(stage.scene(15, harsh=False), handflow.View.FACING, 144)
        events += events_in(model, [(frame.image, frame.seconds) for frame in frames])
    assert len(events) <= 1


def test_a_direction_is_never_learnt_flipped(figures, taught):
    model, clips = handflow.load(taught), sorted((figures / "test" / "less than").iterdir())
    assert "less than" not in {model.classify(clip, view="mirror").label for clip in clips}


def test_a_model_is_taught_and_runs_without_torch(figures, tmp_path):
    clip = figures / "test" / "zed" / "2.mp4"
    program = f"""import sys; sys.modules["torch"] = None
import handflow; model = handflow.train({str(figures)!r}, {str(tmp_path / "m.handflow")!r})
print(model.classify({str(clip)!r}).label)"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "zed\n"


def test_a_sketch_is_added_to_a_model_that_keeps_its_gestures(extended, commands):
    model = handflow.load(extended)
    assert model.labels == (*commands.labels, "zed")
    performances = [(label, perform(label, seed)[0]) for label in commands.labels for seed in (1, 2, 3)]
    heard = [(label, events_in(model, each)) for label, each in performances if label in events_in(commands, each)]
    kept = [(label, label in events) for label, events in heard]
    # A short wave that sinks is a flat zed.
    assert sum(not fired for _, fired in kept) <= 3, kept
    assert sum("zed" in events for _, events in heard) <= 2, heard
    assert {label for label, fired in kept if fired} == set(commands.labels)
    # It begins with a stroke to the right, which must not fire as a swipe.
    assert [events_in(model, drawn(FIGURES["zed"], seed)) for seed in range(4)].count(["zed"]) >= 3


def test_teaching_a_label_again_keeps_its_earlier_ways_and_a_long_name(tmp_path):
    name, out = "a name of well over sixteen characters", tmp_path / "m.handflow"
    for figure, options in (("zed", ["--from", "shapes"]), ("em", ["--from", out])):
        (tmp_path / "paths.jsonl").write_text(json.dumps({"label": name, "points": FIGURES[figure]}))
        assert cli("train", "--paths", tmp_path / "paths.jsonl", "--out", out, *options).exit_code == 0
    model = handflow.load(out)
    assert model.labels == (*handflow.load("shapes").labels, name)
    assert [events_in(model, drawn(FIGURES[figure], 1)) for figure in ("zed", "em")] == [[name], [name]]


def test_a_model_of_format_1_is_added_to(tmp_path):
    (tmp_path / "paths.jsonl").write_text(json.dumps({"label": "zed", "points": FIGURES["zed"]}))
    old, out = Path(__file__).parent / "models" / "format-1.handflow", tmp_path / "m.handflow"
    assert cli("train", "--paths", tmp_path / "paths.jsonl", "--from", old, "--out", out).exit_code == 0
    assert events_in(handflow.load(out), crossing_disc()) == ["to the left"]
    assert events_in(handflow.load(out), drawn(FIGURES["zed"], 1)) == ["zed"]


def test_none_clips_are_not_taken_for_a_gesture_without_a_path():
    def rows(label, path):
        return Checked(Clip(Path(label), label), str(path), 1), {
            "paths": np.array([path], float),
            "confidences": np.ones(1),
        }

    scribbles = [rows("none", path) for path in np.random.default_rng(0).normal(0, 0.01, (9, 5, 2))]
    likeness = Likeness.of(dict([rows("zed", FIGURES["zed"]), rows("em", FIGURES["em"]), *scribbles]))
    assert likeness == Likeness(set(), set(), is_certain=False)


def test_sensitivity_moves_a_taught_model_s_thresholds(taught):
    strict, usual, loose = (read_model_file(taught).manifest.thresholds_at(each)["zed"] for each in (0, 0.5, 1))
    assert strict > usual > loose


@pytest.mark.parametrize("name", ["classes", "paths", "embeddings"])
def test_damaged_templates_are_refused_on_loading(taught, tmp_path, name):
    file = read_model_file(taught)
    for damaged in (file.arrays[name][1:], file.arrays[name] * np.nan):
        replace(file, arrays=file.arrays | {name: damaged}).write(tmp_path / "m.handflow")
        with pytest.raises(handflow.HandflowError, match="damaged"):
            handflow.load(tmp_path / "m.handflow")


def test_a_none_folder_is_used(figures, tmp_path):
    for name, source in (("zed", "zed"), ("None", "em")):
        shutil.copytree(figures / "train" / source, tmp_path / "data" / name)
    (tmp_path / "data" / "later").mkdir()
    result = cli("train", tmp_path / "data", "--out", tmp_path / "m.handflow")
    assert "later holds no clips" in result.stdout
    model = handflow.load(tmp_path / "m.handflow")
    assert model.labels == ("zed",)
    assert all(model.classify(clip).scores["none"] > 0.8 for clip in (tmp_path / "data" / "None").iterdir())


@pytest.mark.parametrize("name", ["by_sight", "fine_tuned"])
def test_appearance_is_added_when_paths_are_not_enough(patterns, name, request):
    model = request.getfixturevalue(name)
    assert read_model_file(model).manifest.backbone == "backbone"
    assert records(cli("eval", patterns, "--model", model, "--json"))[0]["accuracy"] == 1


@pytest.mark.parametrize(
    ("clips", "options", "cause"),
    [
        ([], [], "holds no clips"),
        (["up/a.mp4"], [], "only one class, up"),
        (["none/a.mp4"], [], "every clip is none"),
        (["test/up/a.mp4", "test/down/a.mp4"], [], "no clips to train on"),
        (["up/a.mp4", "down/a.mp4", "down/empty.mp4"], [], "empty.mp4: the file is empty"),
        (["up/a.mp4", "down/empty.mp4"], ["--skip-unreadable"], "only one class, up"),
        (["up/a.mp4", "down/a.mp4"], ["--from", "nothing.handflow"], "no such model file"),
        (["up/a.mp4", "down/a.mp4"], ["--arch", "c3d", "--from", "commands"], "--from cannot be used with --arch c3d"),
        (["up/a.mp4", "down/a.mp4"], ["--recipe", "paper"], "cannot be used with --arch stream"),
        (
            ["up/a.mp4", "down/a.mp4"],
            ["--appearance", "--backbone", "nothing"],
            "the backbone nothing cannot be loaded",
        ),
    ],
)
def test_bad_input_is_refused_and_an_existing_model_is_kept(tmp_path, swipe_clip, clips, options, cause):
    (tmp_path / "data").mkdir()
    for name in clips:
        (tmp_path / "data" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "data" / name).write_bytes(b"" if "empty" in name else swipe_clip.read_bytes())
    (tmp_path / "m.handflow").write_text("precious")
    result = cli("train", tmp_path / "data", "--out", tmp_path / "m.handflow", *options)
    assert (result.exit_code, (tmp_path / "m.handflow").read_text()) == (1, "precious")
    assert cause in result.stderr
    assert {path.name for path in tmp_path.iterdir()} == {"data", "m.handflow"}


def test_a_gesture_in_which_nothing_moves_is_refused(figures, swipe_frames, tmp_path):
    shutil.copytree(figures / "train" / "zed", tmp_path / "zed")
    write_folder(tmp_path / "statue" / "1", [(np.full_like(swipe_frames[0][0], 120), 0)] * 9)
    assert "nothing moves in the clips of statue" in cli("train", tmp_path, "--out", tmp_path / "m.handflow").stderr


def test_only_a_model_file_can_be_overwritten(figures, tmp_path):
    assert "must end in .handflow" in cli("train", figures, "--out", tmp_path / "clips.csv").stderr


def test_a_killed_run_goes_on_and_ends_as_an_unbroken_one(figures, tmp_path):
    out, steps = tmp_path / "m.handflow", []
    out.write_text("precious")
    before = set(cache_folder().glob("runs/*/latest.ckpt"))
    command = [sys.executable, "-m", "handflow", "train", figures, "--out", out, "--fine-tune", "--steps", "90"]
    with subprocess.Popen(command, start_new_session=True, stderr=subprocess.DEVNULL) as process:
        while not set(cache_folder().glob("runs/*/latest.ckpt")) - before:
            assert process.poll() is None
            time.sleep(0.01)
        os.killpg(process.pid, 9)
    assert out.read_text() == "precious"
    config = TrainConfig(steps=90, fine_tune=True)
    trained = training.train(figures, out, config, lambda stage, done, *_: stage == "Training" and steps.append(done))
    assert steps[0] > 30
    assert len(trained.outcome.history) == 3
    assert list(trained.logs.glob("logs/events.out.tfevents.*"))
    training.train(figures, tmp_path / "unbroken.handflow", config, lambda *_: None)
    resumed, unbroken = (
        safetensors.torch.load(read_model_file(path).weights()) for path in sorted(tmp_path.glob("*.handflow"))
    )
    for name, weights in resumed.items():
        np.testing.assert_allclose(weights, unbroken[name], atol=2e-3)


def test_two_processes_under_torchrun_share_the_work_and_do_as_well_as_one(figures, tmp_path):
    out, alone, options = tmp_path / "m.handflow", tmp_path / "alone.handflow", ["--fine-tune", "--steps", "120"]
    assert cli("train", figures, "--out", alone, *options).exit_code == 0
    launch = [
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--rdzv-backend=c10d",
        "--rdzv-endpoint=127.0.0.1:0",
        "--local-addr=127.0.0.1",
    ]
    command = [sys.executable, "-m", *launch, "-m", "handflow", "train", figures, "--out", out, *options]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"})
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("Wrote") == 1
    two, one = (records(cli("eval", figures, "--model", model, "--json"))[0]["accuracy"] for model in (out, alone))
    assert two >= one - 1 / 12 - 1e-6
