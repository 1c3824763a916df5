"""Model files as users stored them. Every later release must open these, so they are never made again."""

from pathlib import Path

import pytest
from media import cli, crossing_disc, pushed

import handflow
from handflow.runtime.model_file import read_model_file
from handflow.training.export import read_stream_step

FORMAT_1 = Path(__file__).parent / "models" / "format-1.handflow"  # Taught from sketches of two strokes.


@pytest.mark.parametrize(("view", "label"), [("facing", "to the left"), ("mirror", "à droite")])
def test_format_1_still_recognises_its_gestures(view, label):
    model = handflow.load(FORMAT_1)
    assert model.labels == ("to the left", "à droite")
    assert [event.label for event in pushed(model.stream(view), crossing_disc())] == [label]


def test_format_1_still_gives_its_weights_and_exports(tmp_path):
    assert read_stream_step(read_model_file(FORMAT_1)).labels == ["none", "to the left", "à droite"]
    assert cli("export", FORMAT_1, "--out", tmp_path).exit_code == 0
    assert (tmp_path / "step.onnx").exists()
