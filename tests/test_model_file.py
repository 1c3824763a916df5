import zipfile

import onnx
import onnxruntime
import pytest
from media import BUILT_IN, altered, cli

import handflow
from handflow import HandflowError


def test_a_model_loads_by_path_with_its_own_labels(tmp_path, commands, swipe_clip):
    names = [f"[red]\x1b[2J{label}" for label in commands.labels]
    path = altered(tmp_path / "mine.handflow", labels=["none", *names], thresholds=dict.fromkeys(names, 0.7))
    assert handflow.load(path).classify(swipe_clip).label == "[red]\x1b[2Jswipe_left"
    for command in ("classify", "watch"):
        assert "[red]\\x1b[2Jswipe_left" in cli(command, swipe_clip, "--model", path).stdout


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"format": 3}, "from a newer handflow"),
        ({"inputs": "other"}, "needs the preprocessing 'other'"),
        ({"labels": ["a", "b"]}, "is damaged"),
        ({"labels": ["none", "a"]}, "is damaged"),
        ({"labels": ["none", "a"], "thresholds": {"a": 0.5}}, r"scores \d+ labels, not 2"),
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


def test_names_in_the_archive_are_never_used_as_paths(tmp_path, monkeypatch):
    (tmp_path / "inner").mkdir()
    monkeypatch.chdir(tmp_path / "inner")
    path = altered(tmp_path / "inner" / "mine.handflow")
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("../escaped.onnx", "x")
        archive.writestr(zipfile.ZipInfo(str(tmp_path / "absolute.onnx")), "x")
    assert cli("export", path, "--out", ".").exit_code == 0
    exported = {"model.json", "step.onnx", "pipeline.onnx", "vectors.json", "vectors.png"}
    assert {each.name for each in tmp_path.rglob("*")} == {"inner", "mine.handflow", *exported}
