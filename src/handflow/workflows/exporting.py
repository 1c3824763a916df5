"""A model's graphs as plain ONNX files, with a description, for programs that do not use handflow."""

import json
from collections.abc import Iterable
from pathlib import Path

from handflow.datasets.layouts import read_dataset
from handflow.errors import HandflowError
from handflow.extras import need
from handflow.files import write_together
from handflow.runtime.graph import Graph, Recorder
from handflow.runtime.model import Model, read_usable
from handflow.runtime.model_file import SUFFIX, ModelFile, write_model_file
from handflow.simulate.chance import Chance
from handflow.simulate.clips import frames_of
from handflow.simulate.repertoire import practice_scene
from handflow.terms import BUILT_IN_MODELS, View
from handflow.video.frame import Frame

DESCRIPTION = "model.json"
CALIBRATION_CLIPS = 16


def export(model: str, out: Path, int8: bool, calibration: Path | None, view: View) -> list[Path]:
    """With `int8` there is a model file too, so that `eval` can say what was lost."""
    file = read_usable(model)
    if calibration and not int8:
        raise HandflowError("--calibrate goes with --int8")
    graphs = _quantised(file, _clips(calibration), view) if int8 else file.graphs
    description = file.manifest.description | {
        "precision": "int8" if int8 else "float32",
        "graphs": {f"{name}.onnx": Graph(graph).signature for name, graph in graphs.items()},
    }
    contents = {f"{name}.onnx": graph for name, graph in graphs.items()}
    contents[DESCRIPTION] = json.dumps(description, indent=1).encode()
    written = [out / name for name in contents]
    write_together(dict(zip(written, contents.values(), strict=True)))
    if int8:
        written.append(out / f"{file.path.stem}-int8{SUFFIX}")
        write_model_file(written[-1], file.manifest, graphs, file.weights())
    return written


def _clips(data: Path | None) -> Iterable[Iterable[Frame]]:
    chance = Chance(0)
    if data:
        clips = read_dataset(data).clips
        return (clips[index].frames() for index in chance.permutation(len(clips))[:CALIBRATION_CLIPS])
    scenes = (practice_scene(chance.pick(BUILT_IN_MODELS), chance) for _ in range(CALIBRATION_CLIPS))
    return (frames_of(scene, View.FACING, short_side=160) for scene in scenes)


def _quantised(file: ModelFile, clips: Iterable[Iterable[Frame]], view: View) -> dict[str, bytes]:
    need("train")
    from handflow.training.quantising import quantised

    recorders = {content: Recorder(content) for content in file.graphs.values()}
    model = Model(file, lambda content, threads: recorders[content])
    for frames in clips:
        model.classify_frames(frames, view)
    return {name: quantised(graph, recorders[graph].inputs) for name, graph in file.graphs.items()}
