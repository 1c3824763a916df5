"""A model's graphs as plain ONNX files, with a description, for programs that do not use handflow."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from handflow.datasets.layouts import read_dataset
from handflow.errors import HandflowError
from handflow.extras import need
from handflow.files import not_ours, read_text, write_together
from handflow.runtime.graph import Graph, Recorder
from handflow.runtime.model import Model, read_usable
from handflow.runtime.model_file import SUFFIX, ModelFile
from handflow.simulate.chance import Chance
from handflow.simulate.clips import frames_of
from handflow.simulate.repertoire import practice_scene
from handflow.terms import VOCABULARIES, View
from handflow.video.frame import Frame

DESCRIPTION = "model.json"
CALIBRATION_CLIPS = 16


def export(model: str, out: Path, int8: bool, calibration: Path | None, view: View) -> list[Path]:
    """With `int8` there is a model file too, so that `eval` can say what was lost."""
    file = read_usable(model)
    if calibration and not int8:
        raise HandflowError("--calibrate goes with --int8")
    outdated = _earlier_graphs(out, [f"{name}.onnx" for name in file.graphs])
    graphs = _quantised(file, _clips(calibration), view) if int8 else file.graphs
    contents = {out / f"{name}.onnx": graph for name, graph in graphs.items()}
    description = file.manifest.description | {
        "precision": "int8" if int8 else "mixed" if "detector" in graphs else "float32",
        "graphs": {path.name: Graph(graph).signature for path, graph in contents.items()},
        "sha256": {path.name: hashlib.sha256(graph).hexdigest() for path, graph in contents.items()},
    }
    write_together({out / DESCRIPTION: json.dumps(description, indent=1).encode(), **contents}, outdated)
    written = [*contents, out / DESCRIPTION]
    if int8:
        written.append(out / f"{file.path.stem}-int8{SUFFIX}")
        replace(file, graphs=graphs).write(written[-1])
    return written


def _earlier_graphs(out: Path, wanted: Iterable[str]) -> list[Path]:
    """Those that the folder's description lists, unless they have changed since. Nothing else may be in the way."""
    present = {path.name: path for path in out.glob("*.onnx")}
    digests: dict[str, str | None] = {}
    if (out / DESCRIPTION).exists():
        try:
            description = json.loads(read_text(out / DESCRIPTION, most_mb=20))
            _ = description["precision"], description["labels"]
            # handflow 0.1 wrote no digests.
            digests = dict.fromkeys(description["graphs"]) | description.get("sha256", {})
        except ValueError, KeyError, TypeError:
            raise not_ours(out / DESCRIPTION) from None
    own = [path for name, path in present.items() if name in digests and _is_unchanged(path, digests[name])]
    for name in wanted:
        if name in present and present[name] not in own:
            raise not_ours(present[name])
    return own


def _is_unchanged(path: Path, digest: str | None) -> bool:
    try:
        return digest in (None, hashlib.sha256(path.read_bytes()).hexdigest())
    except FileNotFoundError:  # Another export is replacing it.
        return True


def _clips(data: Path | None) -> Iterable[Iterable[Frame]]:
    chance = Chance(0)
    if data:
        clips = read_dataset(data).clips
        return (clips[index].frames() for index in chance.permutation(len(clips))[:CALIBRATION_CLIPS])
    scenes = (practice_scene(chance.pick(VOCABULARIES), chance) for _ in range(CALIBRATION_CLIPS))
    return (frames_of(scene, View.FACING, short_side=160) for scene in scenes)


def _quantised(file: ModelFile, clips: Iterable[Iterable[Frame]], view: View) -> dict[str, bytes]:
    need("train")
    from handflow.training.quantising import quantised

    recorders = {content: Recorder(content) for content in file.graphs.values()}
    model = Model(file, open_graph=lambda content, threads: recorders[content])
    for frames in clips:
        model.classify_frames(frames, view)
    # Of the networks that follow hands, the convolutional ones are in 8 bits already, and the head is recurrent.
    wanted = {name: graph for name, graph in file.graphs.items() if name in ("step", "look", "clip")}
    return file.graphs | {name: quantised(graph, recorders[graph].inputs) for name, graph in wanted.items()}
