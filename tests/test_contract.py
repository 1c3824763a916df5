"""What holds for every architecture."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import safetensors.torch
import torch
from media import cli, pushed, records

import handflow
from handflow.motion.clip_inputs import read_clip
from handflow.motion.inputs import MotionReader
from handflow.motion.looks import Looker
from handflow.networks.appearance import LookStep
from handflow.networks.backbones import Backbone
from handflow.papers.c3d_ofmt.recipe import C3DSettings, TemplateSettings
from handflow.papers.mobilenet_lstm.recipe import TwoStreamSettings
from handflow.papers.scorer import ClipScorer, build
from handflow.runtime.model_file import MOTION, read_model_file
from handflow.terms import BUILT_IN_MODELS, Architecture
from handflow.training.export import read_stream_step
from handflow.video.frame import Frame
from handflow.video.sources import read_frames

STREAMS = ["motion", "shapes", "digits", "fine_tuned"]
OTHERS = ["commands", "poses", "taught", "extended", "by_sight"]
PAPERS = [each for each in Architecture if each is not Architecture.STREAM]


def read_clip_scorer(file):
    settings = file.manifest.settings
    kinds = {"c3d": C3DSettings, "ofmt-cnn": TemplateSettings, "mobilenet-lstm": TwoStreamSettings}
    parts = [kinds[name].model_validate(part["network"]) for name, part in settings["parts"].items()]
    networks = [(part, build(part, settings["classes"], pretrained=False)) for part in parts]
    scorer = ClipScorer(networks, settings["shares"], len(file.manifest.labels)).eval()
    scorer.load_state_dict(safetensors.torch.load(file.weights()))
    return scorer


@pytest.fixture(params=STREAMS + PAPERS)
def file(request):
    name = request.param
    if name in PAPERS:
        return read_model_file(request.getfixturevalue("paper_model")(name))
    if name in (*BUILT_IN_MODELS, "motion"):
        return read_model_file(MOTION if name == "motion" else name)
    return read_model_file(request.getfixturevalue(name))


@pytest.fixture
def clip(file, request):
    if file.manifest.backbone or file.manifest.clip:
        return next((request.getfixturevalue("patterns") / "test").glob("*/*"))
    return (
        request.getfixturevalue("figures") / "test" / "zed" / "2.mp4"
        if "zed" in file.manifest.labels
        else request.getfixturevalue("swipe_clip")
    )


@torch.no_grad()
def whole_clip_in_torch(file, clip, backbone):
    if file.manifest.clip:
        return read_clip_scorer(file)(
            *map(torch.from_numpy, read_clip(read_frames(clip), file.manifest.clip, True).values())
        )[0]
    step, reader, looker = read_stream_step(file), MotionReader(flip=True), Looker(flip=True)
    description = state = torch.zeros(step.description_size)
    look_step = (
        LookStep(network := Backbone(str(backbone), "middle"), network.shape_for(224)[0]).eval()
        if file.manifest.backbone
        else None
    )
    motions, descriptions = [], []
    for frame in read_frames(clip):
        if motion := reader.read(frame.rough, frame.seconds):
            if look_step and (look := looker.look(frame.image, motion)):
                description, state = look_step(*map(torch.tensor, (look.picture, look.weights, look.elapsed)), state)
            motions.append(motion)
            descriptions.append(description.float())
    motions += reader.freeze()
    descriptions += descriptions[-1:] * (len(motions) - len(descriptions))
    maps, context = (torch.tensor(np.array([getattr(each, name) for each in motions])) for name in ("maps", "context"))
    features = step.encoder(maps.float(), context).features
    scores, _ = step.teachings[0](features[None], torch.stack(descriptions)[None], torch.zeros(1, step.state_size))
    return scores.summary[0, -1]


def test_torch_on_the_whole_clip_agrees_with_onnx(file, clip, backbone):
    scores = handflow.load(file.path).classify(clip).scores
    np.testing.assert_allclose(list(scores.values()), whole_clip_in_torch(file, clip, backbone), atol=0.02)
    assert sum(scores.values()) == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("file", [*STREAMS, *PAPERS, *OTHERS], indirect=True)
def test_frame_by_frame_agrees_with_the_whole_clip(file, clip):
    model = handflow.load(file.path)
    stream = model.stream()
    frames = [Frame(frame.seconds, frame.image.view) for frame in read_frames(clip)]
    events = pushed(stream, [(frame.image, frame.seconds) for frame in frames]) + stream.finish()
    assert stream.summary == pytest.approx(model.classify_frames(frames).scores, abs=1e-4)
    assert events == list(model.watch_frames(frames))


@pytest.mark.parametrize("file", [*STREAMS, *PAPERS, *OTHERS], indirect=True)
def test_the_export_describes_its_graphs(file, tmp_path):
    assert cli("export", file.path, "--out", tmp_path).exit_code == 0
    description = json.loads((tmp_path / "model.json").read_text())
    assert description["labels"] == file.labels
    has_pipeline = not (file.manifest.clip or file.manifest.backbone)
    assert (tmp_path / "pipeline.onnx").exists() == ("no_pipeline" not in description) == has_pipeline
    for part, told in zip(file.models, description.get("parts", [{"prefix": ""}]), strict=True):
        assert {name: (tmp_path / f"{told['prefix']}{name}.onnx").read_bytes() for name in part.graphs} == part.graphs
        for name, values in part.arrays.items():
            assert json.loads((tmp_path / f"{told['prefix']}templates.json").read_text())[name] == values.tolist()
    for name, graph in description["graphs"].items():
        if name == "pipeline.onnx":  # Its sizes are free. test_pipeline.py runs it.
            continue
        inputs = {key: np.ones(each["shape"], each["type"]) for key, each in graph["inputs"].items()}
        outputs = onnxruntime.InferenceSession(tmp_path / name).run(list(graph["outputs"]), inputs)
        assert [list(each.shape) for each in outputs] == [each["shape"] for each in graph["outputs"].values()]
        assert graph["inputs"].get("state") == graph["outputs"].get("next_state")


def test_the_manual_s_example_runs_the_export(swipe_clip, tmp_path):
    program = (Path(__file__).parent.parent / "docs" / "export.md").read_text().split("```python")[1].split("```")[0]
    cli("export", "commands", "--out", tmp_path / "exported")
    shutil.copy(swipe_clip, tmp_path / "clip.mp4")
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True) == "swipe_left\n"


@pytest.mark.parametrize("file", ["motion", "fine_tuned", Architecture.C3D_OFMT], indirect=True)
def test_int8_gives_the_same_answer(file, clip, patterns, tmp_path):
    calibration = [] if file.path.stem == "motion" else ["--calibrate", patterns]
    assert cli("export", file.path, "--out", tmp_path, "--int8", *calibration).exit_code == 0
    exact, rounded = (
        records(cli("classify", clip, "-m", m, "--json"))[0] for m in (file.path, *tmp_path.glob("*-int8.handflow"))
    )
    assert rounded["scores"] == pytest.approx(exact["scores"], abs=0.1)
    assert rounded["scores"] != exact["scores"]


def test_int8_reaches_a_taught_model_and_its_parts(extended, swipe_clip, tmp_path):
    (tmp_path / "clips" / "swipe_left").mkdir(parents=True)
    shutil.copy(swipe_clip, tmp_path / "clips" / "swipe_left")
    assert cli("export", extended, "--out", tmp_path, "--int8", "--calibrate", tmp_path / "clips").exit_code == 0
    exact, rounded = read_model_file(extended), read_model_file(tmp_path / "extended-int8.handflow")
    for before, after in zip(exact.models, rounded.models, strict=True):
        assert [name for name in before.graphs if before.graphs[name] != after.graphs[name]] == ["step"]
    assert handflow.load(rounded.path).classify(swipe_clip).label == "swipe_left"
