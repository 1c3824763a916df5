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
from handflow.pipeline.events import EVENT_COLUMNS
from handflow.pipeline.stream import HAND_COLUMNS, obstacle, pipeline_of
from handflow.runtime.graph import Graph, Recorder
from handflow.runtime.model import Model, read_usable
from handflow.runtime.model_file import SUFFIX, ModelFile
from handflow.simulate.clips import frames_of
from handflow.simulate.repertoire import practice_scene
from handflow.simulate.rng import Rng
from handflow.terms import SENSITIVITY, VOCABULARIES, View
from handflow.video.frame import LONGEST_SIDE, Frame
from handflow.workflows.vectors import FRAMES, VECTORS, vectors_of

DESCRIPTION, PIPELINE, TEMPLATES = "model.json", "pipeline.onnx", "templates.json"
CALIBRATION_CLIPS = 16


def export(model: str, out: Path, int8: bool, calibration: Path | None, view: View) -> list[Path]:
    """With `int8` there is a model file too, so that `eval` can say what was lost."""
    file = read_usable(model)
    if calibration and not int8:
        raise HandflowError("--calibrate goes with --int8")
    outdated = _earlier_files(out, [*_files_of(file), *(() if obstacle(file) else (PIPELINE, FRAMES, VECTORS))])
    if int8:
        file = _quantised(file, _clips(calibration), view)
    contents = {out / name: content for name, content in contents_of(file, view, int8).items()}
    write_together(contents, outdated)
    written = list(contents)
    if int8:
        written.append(out / f"{file.path.stem}-int8{SUFFIX}")
        file.write(written[-1])
    return written


def contents_of(file: ModelFile, view: View, int8: bool) -> dict[str, bytes]:
    """The description comes first."""
    files, description = _files_of(file), _description(file)
    graphs = {name: Graph(content) for name, content in files.items() if name.endswith(".onnx")}
    if reason := obstacle(file):
        description["no_pipeline"] = reason
    else:
        files[PIPELINE] = pipeline_of(file, view)
        graphs[PIPELINE] = Graph(files[PIPELINE])
        files |= vectors_of(graphs[PIPELINE])
        description["pipeline"] = {
            "graph": PIPELINE,
            "view": view,
            "longest_side": LONGEST_SIDE,
            "sensitivity": SENSITIVITY,
            "events": EVENT_COLUMNS,
            "hands": HAND_COLUMNS,
        }
    is_mixed = any("detector" in each.graphs for each in file.models)
    description |= {
        "precision": "int8" if int8 else "mixed" if is_mixed else "float32",
        "graphs": {name: graph.signature for name, graph in graphs.items()},
        "sha256": {name: hashlib.sha256(content).hexdigest() for name, content in files.items()},
    }
    return {DESCRIPTION: json.dumps(description, indent=1).encode(), **files}


def _prefixed(file: ModelFile) -> dict[str, ModelFile]:
    return {f"part{number}-" if number else "": each for number, each in enumerate(file.models)}


def _description(file: ModelFile) -> dict[str, object]:
    parts = [each.manifest.description | {"prefix": prefix} for prefix, each in _prefixed(file).items()]
    return file.description | ({"parts": parts} if file.parts else {})


def _files_of(file: ModelFile) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    for prefix, each in _prefixed(file).items():
        files |= {f"{prefix}{name}.onnx": graph for name, graph in each.graphs.items()}
        if each.arrays:
            templates = {name: values.tolist() for name, values in each.arrays.items()}
            files[prefix + TEMPLATES] = json.dumps(templates).encode()
    return files


def _earlier_files(out: Path, wanted: Iterable[str]) -> list[Path]:
    """Those that the folder's description lists, unless they have changed since. Nothing else may be in the way."""
    present = {path.name: path for path in out.glob("*")}
    digests: dict[str, str | None] = {}
    if (out / DESCRIPTION).exists():
        try:
            description = json.loads(read_text(out / DESCRIPTION, most_mb=20))
            _ = description["precision"], description["labels"]
            # handflow 0.1 wrote no digests.
            digests = dict.fromkeys(name for name in description["graphs"] if name.endswith(".onnx"))
            digests |= description.get("sha256", {})
        except AttributeError, ValueError, KeyError, TypeError:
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
    rng = Rng(0)
    if data:
        clips = read_dataset(data).clips
        return (clips[index].frames() for index in rng.permutation(len(clips))[:CALIBRATION_CLIPS])
    scenes = (practice_scene(rng.pick(VOCABULARIES), rng) for _ in range(CALIBRATION_CLIPS))
    return (frames_of(scene, View.FACING, short_side=160) for scene in scenes)


def _quantised(file: ModelFile, clips: Iterable[Iterable[Frame]], view: View) -> ModelFile:
    need("train")
    from handflow.training.quantising import quantised

    recorders = {content: Recorder(content) for each in file.models for content in each.graphs.values()}
    model = Model(file, open_graph=lambda content, threads: recorders[content])
    for frames in clips:
        model.classify_frames(frames, view)

    def in_8_bits(part: ModelFile) -> ModelFile:
        # Of the networks that follow hands, the convolutional ones are in 8 bits already. The rest are recurrent.
        wanted = {name: graph for name, graph in part.graphs.items() if name in ("step", "look", "clip")}
        graphs = {name: quantised(graph, recorders[graph].inputs) for name, graph in wanted.items()}
        return replace(part, graphs=part.graphs | graphs, parts=list(map(in_8_bits, part.parts)))

    return in_8_bits(file)
