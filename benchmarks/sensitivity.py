"""The recall of `commands` against its false events, as `--sensitivity` goes from 0 to 1.

    python benchmarks/sensitivity.py DATA --plot docs/sensitivity.png

DATA is a dataset of untrimmed video, with its gestures' spans.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import matplotlib.pyplot as plt
from figures import OURS, print_header, print_row

import handflow
from handflow.datasets.layouts import read_dataset
from handflow.evaluation.events import Watched, score_events
from handflow.evaluation.metrics import percent
from handflow.parallel import in_processes
from handflow.runtime.graph import Graph
from handflow.runtime.model_file import read_model_file

SENSITIVITIES = (0, 0.25, 0.5, 0.75, 1)


class Remembering(Graph):
    """Each stream asks the same of a network, so it is run once."""

    asked = None

    def run(self, *inputs):
        if (asked := [each.tobytes() for each in inputs]) != self.asked:
            self.asked, self.answer = asked, super().run(*inputs)
        return [each.copy() for each in self.answer]


def watched(spans):
    model = handflow.Model(read_model_file("commands"), open_graph=Remembering)
    streams = {model.stream(sensitivity=each): [] for each in SENSITIVITIES}
    for frame in model.frames_of(spans[0].path, spans[0].fps):
        for stream, events in streams.items():
            events += stream.take(frame)
    return [Watched(spans, events + stream.finish(), frame.seconds) for stream, events in streams.items()]


def main(data, plot):
    dataset, videos = read_dataset(data), defaultdict(list)
    for clip in (*dataset.clips, *dataset.ignored):
        videos[clip.path].append(clip)
    repeating = read_model_file("commands").manifest.repeating
    figures = [score_events(each, repeating) for each in zip(*in_processes(watched, videos.values()), strict=True)]
    print_header("Sensitivity", "Recall", "False events an hour")
    _, axes = plt.subplots(figsize=(5, 3), dpi=100, layout="constrained")
    points = [(each.false_events_an_hour, 100 * each.recall) for each in figures]
    axes.plot(*zip(*points, strict=True), "o-", color=OURS)
    for sensitivity, each, point in zip(SENSITIVITIES, figures, points, strict=True):
        print_row(sensitivity, percent(each.recall), round(point[0]))
        axes.annotate(sensitivity, point, (5, -12), textcoords="offset points")
    axes.set(xlabel="False events an hour", ylabel="Recall, %")
    axes.spines[["top", "right"]].set_visible(False)
    if plot:
        plt.savefig(plot)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--plot", type=Path)
    main(**vars(parser.parse_args()))
