import numpy as np
import pytest
import torch

import handflow
from handflow.simulate.corpus import Shard
from handflow.training.batches import mirrored
from handflow.training.loop import fit
from handflow.training.targets import targets
from handflow.training.task import LOSS, Task, muon_and_adamw
from handflow.workflows import rebuild


def test_rebuild_learns_resumes_and_exports(tmp_path, monkeypatch):
    monkeypatch.setattr(rebuild, "STEPS_IN_A_ROUND", 8)
    rounds = []

    def progress(stage, done, total, remark):
        if remark and total == 24:
            rounds.append((done, float(remark.split(",")[0].split()[1])))
            if len(rounds) == 2:
                raise InterruptedError

    with pytest.raises(InterruptedError):
        rebuild.rebuild(tmp_path / "out", tmp_path / "work", 32, 24, 1, 0, progress)
    rebuild.rebuild(tmp_path / "out", tmp_path / "work", 32, 24, 1, 0, progress)
    assert [done for done, _ in rounds] == [8, 16, 16, 24]
    assert rounds[-1][1] < rounds[0][1]
    assert handflow.load(tmp_path / "out" / "digits.handflow").labels == tuple("0123456789")
    assert (tmp_path / "out" / "segmenter.onnx").exists()
    with np.load(tmp_path / "out" / "teaching.npz") as kit:
        assert kit["embedding"].shape[1] == kit["ends"][-1]


def test_the_optimiser_multiplies_nothing_in_bfloat16(tmp_path):
    class Shrinking(Task):
        mixed_precision = False

        def measure(self, batch):
            return {LOSS: self.layer(batch).square().mean()}

        def optimisers(self):
            return muon_and_adamw(self.parameters(), 0.01)

        def rate_share(self, step):
            return 1

    task = Shrinking()
    task.layer = torch.nn.Linear(80, 80)
    with torch.profiler.profile(record_shapes=True) as profile:
        fit(task, lambda _: torch.eye(80), 4, 2, lambda _: torch.eye(80), 1, tmp_path, lambda *_: None)
    assert {event.input_dtypes[0] for event in profile.events() if event.name == "aten::addmm"} == {"float"}
    assert task.history[1][LOSS] < task.history[0][LOSS]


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
        event = targets(take.seconds, take.spans, {label: n for n, label in enumerate(rebuild.LABELS["commands"])})[0]
        rises = take.seconds[np.diff(event > 0, prepend=False) & (event > 0)]
        assert len(rises) == len(take.spans)
        assert (rises >= take.spans["recognisable"]).all()
