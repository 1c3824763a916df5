import json
import zipfile

import onnx
import onnxruntime
import pytest

import handflow
from handflow import HandflowError
from handflow.runtime.model_file import BUILT_IN_FOLDER

BUILT_IN = BUILT_IN_FOLDER / "commands.handflow"


def altered(path, graph=None, **fields):
    with zipfile.ZipFile(BUILT_IN) as source, zipfile.ZipFile(path, "w") as archive:
        archive.writestr("manifest.json", json.dumps(json.loads(source.read("manifest.json")) | fields))
        archive.writestr("step.onnx", source.read("step.onnx") if graph is None else graph)
    return path


def test_a_model_loads_by_path_with_its_own_labels(tmp_path, swipe_clip):
    model = handflow.load(
        altered(tmp_path / "mine.handflow", labels=["none", *"abcdefg"], thresholds=dict.fromkeys("abcdefg", 0.7))
    )
    assert model.classify(swipe_clip).label == "a"


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"format": 2}, "from a newer handflow"),
        ({"inputs": "other"}, "needs the preprocessing 'other'"),
        ({"labels": ["a", "b"]}, "is damaged"),
        ({"labels": ["none", "a"]}, "is damaged"),
        ({"labels": ["none", "a"], "thresholds": {"a": 0.5}}, "scores 8 labels, not 2"),
        ({"graph": b"junk"}, "network is damaged"),
    ],
)
def test_an_unusable_model_is_refused(tmp_path, changes, cause):
    with pytest.raises(HandflowError, match=f"mine.handflow: .*{cause}"):
        handflow.load(altered(tmp_path / "mine.handflow", **changes))


def test_a_truncated_model_is_refused(tmp_path):
    (tmp_path / "mine.handflow").write_bytes(BUILT_IN.read_bytes()[:100_000])
    with pytest.raises(HandflowError, match="is damaged"):
        handflow.load(tmp_path / "mine.handflow")


def test_a_graph_cannot_take_its_weights_from_another_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with zipfile.ZipFile(BUILT_IN) as archive:
        onnx.save(onnx.load_from_string(archive.read("step.onnx")), "step.onnx", save_as_external_data=True)
    onnxruntime.InferenceSession("step.onnx")  # It is a good graph, where that is allowed.
    with pytest.raises(HandflowError, match="takes weights from another file"):
        handflow.load(altered(tmp_path / "mine.handflow", (tmp_path / "step.onnx").read_bytes()))


def test_the_graph_holds_no_paths_from_training():
    with zipfile.ZipFile(BUILT_IN) as archive:
        assert b'.py"' not in archive.read("step.onnx")
