"""Every architecture, by default with its fast recipe, on the same grouped folds of one dataset.

    python benchmarks/architectures.py DATA [--view V] [--folds 3] [--run-folds N] [--arch A]...
        [--recipe paper] [--set NAME=VALUE]... [--stratified]

Clips labelled `none` are left out. Training times include decoding and flow, unless the cache has them already.
"""

import argparse
import statistics
import tempfile
from pathlib import Path

from handflow.datasets.layouts import read_dataset
from handflow.datasets.splits import folds, for_learning, without
from handflow.evaluation.metrics import Scorecard
from handflow.papers.mobilenet_lstm.protocol import seconds_a_gesture
from handflow.terms import NONE, Architecture, RecipeName, View
from handflow.training.config import TrainConfig
from handflow.workflows.cross_validation import trained_once


def quietly(*_):
    pass


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--view", type=View, default=View.FACING)
    parser.add_argument("--folds", type=int, default=3)
    parser.add_argument("--run-folds", type=int)
    parser.add_argument("--arch", type=Architecture, action="append")
    parser.add_argument("--recipe", type=RecipeName, default=RecipeName.FAST)
    parser.add_argument("--set", action="append", default=[])
    parser.add_argument("--stratified", dest="grouped", action="store_false", help="as the papers' protocols are")
    options = parser.parse_args()
    changes = dict(each.split("=", 1) for each in options.set)
    clips = [clip for clip in read_dataset(options.data).clips if clip.label != NONE]
    print("| Architecture | Accuracy (95% interval) | Million parameters | MB | Longest training, s | ms a gesture |")
    for architecture in options.arch or Architecture:
        scorecard, runs, times = Scorecard(), [], []
        for held in folds(clips, options.folds, 0, options.grouped)[: options.run_folds]:
            with tempfile.TemporaryDirectory() as folder:
                config = TrainConfig(architecture, options.view, recipe=options.recipe, settings=changes)
                train, val = for_learning(without(clips, held), 0, grouped=options.grouped)
                model = Path(folder, "model.handflow")
                runs.append(trained_once(train, val, config, model, quietly))
                scorecard.answers += runs[-1].judge.classify_all(held, quietly)[0].answers
                times.append(seconds_a_gesture(model, held[::6], options.view))
                megabytes = model.stat().st_size / 1e6
        print(
            f"| `{architecture}` | {scorecard.summary} | {runs[-1].parameters / 1e6:.2f} | {megabytes:.1f} "
            f"| {max(run.seconds for run in runs):.0f} | {1000 * statistics.median(times):.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
