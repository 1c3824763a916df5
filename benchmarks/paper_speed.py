"""The papers' networks at their own size, exported and in eager PyTorch. Timing needs no trained weights.

    python benchmarks/paper_speed.py pipelines    from video file to label
    python benchmarks/paper_speed.py backbones    the second paper's Table 3, from its inputs to a label

The clip is rendered: 3 s at 320x240 and 30 frames a second, as Graffiti's are. Both sides share the preprocessing.
"""

import argparse
import statistics
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import torch

import handflow
from handflow.motion.clip_inputs import read_clip
from handflow.papers.export import write_clip_model
from handflow.papers.mobilenet_lstm.protocol import BACKBONES
from handflow.papers.recipes import recipe_for
from handflow.papers.scorer import ClipScorer, build
from handflow.runtime.graph import Graph
from handflow.runtime.model_file import read_model_file
from handflow.simulate.camera import Shot
from handflow.simulate.clips import write_scene
from handflow.simulate.gestures import vocabulary
from handflow.simulate.rng import Rng
from handflow.simulate.scenes import Stage
from handflow.terms import Architecture, RecipeName, View
from handflow.training.quantising import quantised
from handflow.video.sources import read_frames

LABELS = ["none", *"abcdef"]
PIPELINES = {
    "`c3d`": ("c3d", "paper", {}),
    "`ofmt-cnn`": ("ofmt-cnn", "paper", {}),
    "`c3d-ofmt`": ("c3d-ofmt", "paper", {}),
    "`mobilenet-lstm`, with DIS flow": ("mobilenet-lstm", "paper", {"flow": "dis"}),
    "`mobilenet-lstm`, with TV-L1": ("mobilenet-lstm", "paper", {}),
    "`mobilenet-lstm`, fast recipe": ("mobilenet-lstm", "fast", {}),
}


def median_ms(work, repeats=5):
    times = []
    while len(times) < repeats and (not times or sum(times) < 4):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return 1000 * statistics.median(times)


def exported(path, architecture, recipe, changes):
    parts = [part.network for part in recipe_for(Architecture(architecture), RecipeName(recipe), changes).parts]
    networks = [(part, build(part, len(LABELS) - 1, pretrained=False)) for part in parts]
    scorer = ClipScorer(networks, [1 / len(parts)] * len(parts), len(LABELS)).eval()
    inputs = {name: each for part in parts for name, each in part.inputs.items()}
    write_clip_model(path, scorer, Architecture(architecture), LABELS, inputs, 3, {})
    return scorer, inputs, read_model_file(path).graphs["clip"]


@torch.inference_mode()
def time_pipeline(name, scorer, inputs, graph, clip):
    arrays = read_clip(read_frames(clip), inputs, flip=True)
    floats, integers = Graph(graph, threads=0), Graph(quantised(graph, [arrays]), threads=0)
    networks = [
        lambda given: scorer(*map(torch.from_numpy, given.values())),
        lambda given: floats.run(*given.values()),
        lambda given: integers.run(*given.values()),
    ]
    alone = [median_ms(lambda each=each: each(arrays), 7) for each in networks]
    whole = [median_ms(lambda each=each: each(read_clip(read_frames(clip), inputs, flip=True))) for each in networks]
    cells = (f"{eager:.0f} / {plain:.0f} / {small:.0f} | {eager / small:.1f}" for eager, plain, small in (whole, alone))
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def time_backbone(name, scorer, inputs, graph, path):
    arrays, network = (
        [torch.randint(256, each.shape, dtype=torch.uint8).numpy() for each in inputs.values()],
        Graph(graph, 0),
    )
    parameters, seconds = (
        sum(each.numel() for each in scorer.parameters()),
        median_ms(lambda: network.run(*arrays), 3) / 1000,
    )
    print(f"| {name} | {parameters / 1e6:.1f} | {path.stat().st_size / 1e6:.0f} | {seconds:.2f} |", flush=True)


def main(which):
    handflow.load()  # Sets OpenCV's threads as they are for users.
    with tempfile.TemporaryDirectory() as folder:
        model, clip = Path(folder, "model.handflow"), Path(folder, "clip.mp4")
        if which == "backbones":
            print("| Backbone | Million parameters | MB | Seconds a gesture |")
            for name, (source, *_) in BACKBONES.items():
                time_backbone(name, *exported(model, "mobilenet-lstm", "paper", {"backbone": source}), model)
            return
        stage = Stage(Shot.MEDIUM, Rng(3), aspect=4 / 3)
        stage.trimmed(vocabulary("digits")[8])
        write_scene(replace(stage.scene(30, harsh=False), seconds=3), clip, View.FACING, 240)
        print("| Network | File to label, ms: eager / exported / int8 | Ratio | The network alone | Ratio |")
        for name, recipe in PIPELINES.items():
            time_pipeline(name, *exported(model, *recipe), clip)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("which", choices=("pipelines", "backbones"))
    main(**vars(parser.parse_args()))
