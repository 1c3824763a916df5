"""Every architecture, with its default recipe, on the same grouped folds of one dataset.

    python benchmarks/architectures.py DATA [--view V] [--folds 3] [--run-folds N] [--arch A]...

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
from handflow.terms import NONE, Architecture, View
from handflow.workflows.cross_validation import trained_once
from handflow.workflows.training import Request


def quietly(*_):
    pass


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--view", type=View, default=View.FACING)
    parser.add_argument("--folds", type=int, default=3)
    parser.add_argument("--run-folds", type=int)
    parser.add_argument("--arch", type=Architecture, action="append")
    options = parser.parse_args()
    clips = [clip for clip in read_dataset(options.data).clips if clip.label != NONE]
    print("| Architecture | Accuracy (95% interval) | Million parameters | MB | Longest training, s | ms a gesture |")
    for architecture in options.arch or Architecture:
        scorecard, runs, times = Scorecard(), [], []
        for held in folds(clips, options.folds, seed=0)[: options.run_folds]:
            with tempfile.TemporaryDirectory() as folder:
                request, model = Request(architecture, options.view), Path(folder, "model.handflow")
                runs.append(trained_once(*for_learning(without(clips, held), seed=0), request, model, quietly))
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
