"""The paper's protocol: six classes of Jester, split 60/20/20, with four fusions and six backbones."""

import statistics
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from handflow.datasets.clips import Clip
from handflow.datasets.layouts import Dataset
from handflow.datasets.splits import folds
from handflow.errors import HandflowError, MissingWeightsError
from handflow.evaluation.metrics import percent
from handflow.papers.study import Model, Study
from handflow.runtime.model import load
from handflow.terms import NONE, Architecture, View, folded

JESTER_CLASSES = (
    "Swiping Down",
    "Swiping Right",
    "Swiping Left",
    "Sliding Two Fingers Up",
    "Sliding Two Fingers Right",
    "Stop Sign",
)
CLIPS_OF_A_CLASS = 240
VARIANTS = {
    "Sum": ({"fusion": "sum"}, "91.25%"),
    "Max": ({"fusion": "max"}, "worst"),
    "Concatenation": ({"fusion": "concat"}, "-"),
    "Convolution": ({"fusion": "conv"}, "best"),
    "Sum, with ConvLSTM": ({"fusion": "sum", "memory": "convlstm"}, "-"),
}
# timm's name; then the paper's millions of parameters, megabytes, accuracy and seconds a gesture.
BACKBONES = {
    "MobileNetV1": ("mobilenetv1_100.ra4_e3600_r224_in1k", 22.4, 196, 0.9086, 0.873),
    "MobileNetV2": ("mobilenetv2_100.ra_in1k", 24.4, 249, 0.9125, 0.792),
    "VGG-16": ("vgg16.tv_in1k", 37.5, 149, 0.9254, 2.512),
    "InceptionV3": ("inception_v3.tv_in1k", 50.2, 251, 0.9186, 0.890),
    "Xception": ("legacy_xception.tf_in1k", 79.8, 515, 0.9337, 1.625),
    "ResNet-101": ("resnet101.a1h_in1k", 135.8, 931, 0.9239, 2.791),
}


def reproduce(study: Study, dataset: Dataset, backbones: bool) -> None:
    clips = study.take(_chosen(dataset, study.seed))
    test, val, *rest = folds(clips, 5, study.seed, study.grouped)
    train, page = [clip for part in rest for clip in part], study.page

    def model(changes: Mapping[str, str]) -> Model:
        return Architecture.MOBILENET_LSTM, {**study.changes, **changes}

    variants = {name: model(changes) for name, (changes, _) in VARIANTS.items()}
    others = {name: model({"backbone": source}) for name, (source, *_) in BACKBONES.items() if backbones}
    study.forecast([*variants.values(), *others.values()], train, val)
    runs = {name: study.train(name, each, train, val) for name, each in variants.items()}
    cards = {name: study.test(run, test) for name, run in runs.items()}
    page.say(
        f"{len(train)} clips from {dataset.path} ({dataset.layout}) to train on, {len(val)} to validate on and "
        f"{len(test)} to test, {'grouped' if study.grouped else 'stratified'}. "
        "The paper's figures are for its own 1,440 Jester clips."
    )
    page.table(
        "Fusion",
        ("Fusion", "Here (95% interval)", "Paper", "Million parameters"),
        [(name, cards[name].summary, VARIANTS[name][1], f"{run.parameters / 1e6:.1f}") for name, run in runs.items()],
    )
    page.record(cards)
    page.curves({name: [run.history] for name, run in runs.items()})
    page.confusions({"Sum": cards["Sum"]})
    page.templates(list({clip.label: clip for clip in clips if clip.label != NONE}.values()), study.view)
    page.write()  # The larger backbones take hours on a CPU.
    rows = []
    for name, (_, parameters, megabytes, accuracy, seconds) in BACKBONES.items() if backbones else ():
        try:
            run = study.train(name, others[name], train, val)
        except MissingWeightsError:
            here = ["weights not available", "-", "-", "-"]
        else:
            taken = seconds_a_gesture(run.model, test[:5], study.view)
            size = run.model.stat().st_size / 1e6
            page.record({name: (card := study.test(run, test))})
            here = [
                percent(card.accuracy),
                f"{run.parameters / 1e6:.1f}",
                f"{size:.0f}",
                f"{taken:.3f}",
            ]
        published = f"{accuracy:.2%}", parameters, megabytes, seconds
        rows.append((name, *(f"{ours} ({theirs})" for ours, theirs in zip(here, published, strict=True))))
    if rows:
        header = "Backbone", "Accuracy", "Million parameters", "MB", "Seconds from file to label"
        page.table("Table 3, with the paper's figures in brackets", header, rows)


def seconds_a_gesture(model: Path, clips: Sequence[Clip], view: View) -> float:
    loaded, times = load(model), []
    for clip in clips:
        started = time.perf_counter()
        loaded.classify_frames(clip.frames(), view)
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def _chosen(dataset: Dataset, seed: int) -> list[Clip]:
    if not dataset.layout.startswith("Jester"):
        return dataset.clips
    chosen = []
    for label in JESTER_CLASSES:
        clips = [clip for clip in dataset.clips if folded(clip.label) == folded(label)]
        if not clips:
            raise HandflowError(f"{dataset.path}: has no clips of {label}, one of the paper's six classes")
        chosen += [
            clips[index] for index in sorted(np.random.default_rng(seed).permutation(len(clips))[:CLIPS_OF_A_CLASS])
        ]
    return chosen
