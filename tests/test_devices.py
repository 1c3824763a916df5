import pytest
import torch
from media import cli

from handflow.training import devices


@pytest.fixture
def old_card(monkeypatch):
    def fail(index):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nSearch for it.")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    # A real driver would answer these.
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda *_, **__: None)
    monkeypatch.setattr(torch.cuda, "get_rng_state_all", list)
    monkeypatch.setattr(torch.cuda, "get_rng_state", torch.get_rng_state)
    monkeypatch.setattr(torch.cuda, "set_rng_state", lambda state: None)
    monkeypatch.setattr(devices, "_try_card", fail)
    devices.has_gpu.cache_clear()
    yield
    devices.has_gpu.cache_clear()


def test_a_card_that_torch_cannot_use_leaves_training_to_the_cpu(old_card, patterns, tmp_path):
    result = cli("train", patterns, "--arch", "ofmt-cnn", "--set", "epochs=1", "--out", tmp_path / "a.handflow")
    assert result.exit_code == 0, result.output
    assert result.stderr.count("training on the CPU") == 1
    assert "no kernel image" in result.stderr
