import zipfile

import numpy as np
import pytest
import safetensors.torch
import torch

import handflow
from handflow.motion.inputs import MotionReader
from handflow.networks.stream import STATE, GestureHead, MotionEncoder, StreamStep
from handflow.runtime.model import BUILT_IN_FOLDER
from handflow.simulate.corpus import Shard
from handflow.terms import BUILT_IN_MODELS
from handflow.training.batches import mirrored, targets
from handflow.workflows import rebuild


def assert_onnx_agrees_with_torch(path, frames):
    """The graph runs step by step; the stored weights run on the whole clip at once."""
    model = handflow.load(path)
    network = StreamStep(MotionEncoder(), GestureHead(len(model.labels))).eval()
    with zipfile.ZipFile(path) as archive:
        network.load_state_dict(safetensors.torch.load(archive.read("weights.safetensors")))
    reader, stream, motions, scores = MotionReader(flip=True), model.stream(), [], []
    for image, seconds in frames:
        stream.push(image, seconds)
        if motion := reader.read(image, seconds):
            motions.append(motion)
            scores.append(list(stream.scores.values()))
    maps, context = (torch.tensor(np.array([getattr(each, name) for each in motions])) for name in ("maps", "context"))
    with torch.no_grad():
        verdict, _ = network.head(network.encoder(maps.float(), context).features[None], torch.zeros(1, STATE))
    np.testing.assert_allclose(verdict.event[0].softmax(1), scores, atol=0.02)


@pytest.mark.parametrize("name", BUILT_IN_MODELS)
def test_a_built_in_model_s_graph_and_weights_agree(name, swipe_frames):
    assert_onnx_agrees_with_torch(BUILT_IN_FOLDER / f"{name}.handflow", swipe_frames)


def test_rebuild_learns_resumes_and_exports(tmp_path, monkeypatch, swipe_frames):
    monkeypatch.setattr(rebuild, "STEPS_IN_A_ROUND", 8)
    rounds = []

    def progress(stage, done, total, remark):
        if stage == "Training":
            rounds.append((done, float(remark.split(",")[0].split()[1])))
            if len(rounds) == 2:
                raise InterruptedError

    with pytest.raises(InterruptedError):
        rebuild.rebuild(tmp_path / "out", tmp_path / "work", 32, 24, 0, progress)
    rebuild.rebuild(tmp_path / "out", tmp_path / "work", 32, 24, 0, progress)
    assert [done for done, _ in rounds] == [1, 2, 2, 3]
    assert rounds[-1][1] < rounds[0][1]
    assert_onnx_agrees_with_torch(tmp_path / "out" / "digits.handflow", swipe_frames)


@pytest.fixture(scope="module")
def takes(tmp_path_factory):
    shard = Shard(tmp_path_factory.mktemp("corpus"), "commands", 5, 0, 20)
    shard.write()
    return list(shard.read())


def test_mirroring_flips_a_direction_together_with_its_label(takes):
    checked = 0
    for take in takes + [mirrored(take) for take in takes]:
        for label, start, _, end in take.spans.tolist():
            if sign := {"swipe_left": -1, "swipe_right": 1}.get(label):
                during = (take.seconds > start) & (take.seconds < end)
                assert sign * take.hand[during, 2].sum() > 0
                checked += sign * take.maps[during, ..., 0].sum() > 0
    assert checked >= 8


def test_an_event_is_due_once_for_each_gesture_and_never_early(takes):
    for take in takes:
        event = targets(take, rebuild.LABELS["commands"])[0]
        rises = take.seconds[np.diff(event > 0, prepend=False) & (event > 0)]
        assert len(rises) == len(take.spans)
        assert (rises >= take.spans["recognisable"]).all()
