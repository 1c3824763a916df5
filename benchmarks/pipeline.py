"""How often the exported pipeline fires the same events as Python, on the same frames.

python benchmarks/pipeline.py VIDEO... --model commands
"""

import argparse
import time
from collections import Counter

import handflow
from handflow.pipeline.events import LABEL, SCORE
from handflow.pipeline.player import Player
from handflow.pipeline.stream import pipeline_of
from handflow.runtime.graph import Graph
from handflow.runtime.model_file import read_model_file
from handflow.video.frame import Frame
from handflow.video.sources import read_frames

SAME_SECONDS = 0.25
HELD_STEPS, HELD_STEP_SECONDS = 7, 0.21


def frames_of(video):
    """The last is held for a moment, since the pipeline has no `finish`."""
    for frame in read_frames(video):
        yield frame
    for step in range(1, HELD_STEPS + 1):
        yield Frame(frame.seconds + step * HELD_STEP_SECONDS, frame.image.view)


def events_in(frames, stream, player, labels, counts):
    """Python's and the pipeline's."""
    ours, theirs = [], []
    for frame in frames:
        image, started = frame.image, time.process_time()
        ours += [(event.label, event.at, event.score) for event in stream.push(image, frame.seconds)]
        between = time.process_time()
        rows = player.push(image, frame.seconds)["events"].tolist()
        theirs += [(labels[int(row[LABEL])], frame.seconds, row[SCORE]) for row in rows]
        counts.update(frames=1, python_ms=1000 * (between - started), graph_ms=1000 * (time.process_time() - between))
    return ours, theirs


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", nargs="+")
    parser.add_argument("--model", default="commands")
    parser.add_argument("--view", type=handflow.View, default=handflow.View.FACING)
    arguments = parser.parse_args()
    model, file, counts = handflow.load(arguments.model), read_model_file(arguments.model), Counter()
    graph = Graph(pipeline_of(file, arguments.view))
    for video in arguments.videos:
        ours, theirs = events_in(frames_of(video), model.stream(arguments.view), Player(graph), file.labels, counts)
        for label, at, score in ours:
            if same := next((each for each in theirs if each[0] == label and abs(each[1] - at) <= SAME_SECONDS), None):
                theirs.remove(same)
                counts.update(both=1, same_frame=int(same[1] == at))
            else:
                counts.update(python=1)
                print(f"{video}: only Python fires {label} at {at:.2f} s, scoring {score:.2f}", flush=True)
        for label, at, score in theirs:
            counts.update(graph=1)
            print(f"{video}: only the pipeline fires {label} at {at:.2f} s, scoring {score:.2f}", flush=True)
    print(f"{counts['frames']} frames. Both fire {counts['both']} events, {counts['same_frame']} on the same frame.")
    print(f"Only Python fires {counts['python']}, and only the pipeline {counts['graph']}.")
    python_ms, graph_ms = (counts[name] / counts["frames"] for name in ("python_ms", "graph_ms"))
    print(f"CPU a frame: {python_ms:.1f} ms in Python, and {graph_ms:.1f} ms in the pipeline.")


if __name__ == "__main__":
    main()
