"""Taught models on real footage, beyond what score.py checks.

    python benchmarks/teaching.py DATA

DATA holds shapes/, signs/ and live/. Each model is tested on scenes or signers that it was not taught from, and then
watches the gesture-free videos of live/, as they are and mirrored.
"""

import argparse
import json
import tempfile
from dataclasses import replace
from pathlib import Path

from handflow.datasets.layouts import read_dataset
from handflow.evaluation.events import score_events
from handflow.evaluation.metrics import percent
from handflow.simulate.gestures import vocabulary
from handflow.simulate.rng import Rng
from handflow.terms import NONE, View
from handflow.training.config import TrainConfig
from handflow.workflows.evaluating import Judge
from handflow.workflows.training import train_on


def quietly(*_):
    pass


def divided(clips, shots, third):
    unseen = sorted({clip.group for clip in clips})[third::3]
    pool = [clips[index] for index in Rng(third).permutation(len(clips)) if clips[index].group not in unseen]
    labels = sorted({clip.label for clip in clips})
    taught = [clip for label in labels for clip in [each for each in pool if each.label == label][:shots]]
    return taught, [clip for clip in clips if clip.group in unseen]


def report(name, taught, tested, config, calm, folder):
    model = folder / "model.handflow"
    train_on(taught, [], model, config, quietly)
    judge = Judge.of(model, config.view)
    accuracy = judge.classify_all(tested, quietly)[0].accuracy
    found = score_events(judge.watch_all([[clip] for clip in tested], quietly)[0], ())
    false = [
        score_events(replace(judge, view=view).watch_all([[clip] for clip in calm], quietly)[0], ()).false_events
        for view in (View.FACING, View.MIRROR)
    ]
    print(
        f"| {name} | {len(tested)} | {percent(accuracy)} | {percent(found.recall)} | {false[0]}, {false[1]} |",
        flush=True,
    )


def main(data):
    shapes, signs = (
        [c for c in read_dataset(Path(data, name)).clips if c.label != NONE] for name in ("shapes", "signs")
    )
    calm = [clip for clip in read_dataset(Path(data, "live")).clips if clip.label == NONE]
    swipes, first_person = [clip for clip in shapes if "swipe" in clip.label], TrainConfig(view=View.FIRST_PERSON)
    print("| Taught | Test clips | `classify` | `watch` | Events without a gesture |")
    with tempfile.TemporaryDirectory() as name:
        folder, labels = Path(name), {clip.label for clip in shapes}
        for third in range(3):
            report("Four swipes, five clips each", *divided(swipes, 5, third), first_person, calm, folder)
        lines = (
            json.dumps({"label": g.label, "points": g.paths[0].tolist()})
            for g in vocabulary("shapes")
            if g.label in labels
        )
        (folder / "sketches.jsonl").write_text("\n".join(lines))
        report(
            "Ten shapes, a sketch each",
            [],
            shapes,
            replace(first_person, paths=[folder / "sketches.jsonl"]),
            calm,
            folder,
        )
        report("Ten shapes, one clip each", *divided(shapes, 1, 0), first_person, calm, folder)
        report("Eight signs, five clips each", *divided(signs, 5, 0), TrainConfig(), calm, folder)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data")
    main(**vars(parser.parse_args()))
