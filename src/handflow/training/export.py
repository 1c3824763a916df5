"""A trained network becomes a model file."""

import logging
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import onnx
import safetensors.torch
import torch
from onnx_ir.passes.common import ClearMetadataAndDocStringPass
from onnxscript.optimizer import optimize
from torch import Tensor, nn

from handflow.arrays import Floats
from handflow.errors import HandflowError
from handflow.motion.inputs import CELLS, CONTEXT_NAMES, INPUTS_NAME, MAP_NAMES
from handflow.motion.looks import LOOK_CELLS, LOOK_PIXELS
from handflow.motion.paths import evenly_spaced, normalised
from handflow.networks.appearance import LookStep
from handflow.networks.step import Recogniser, StreamStep
from handflow.networks.stream import MotionEncoder
from handflow.runtime.graph import SIGNATURES
from handflow.runtime.model_file import Manifest, ModelFile, Taught, write_model_file

STORED_PATHS, STORED_POINTS = 6, 40


def write_stream_model(
    path: Path,
    step: StreamStep,
    thresholds: Mapping[str, float],
    repeating: Sequence[str],
    paths: Mapping[str, Sequence[Floats]],
    look: tuple[str, bytes] | None = None,
) -> None:
    """`look` is a backbone's name and its graph."""
    manifest = Manifest(
        inputs=INPUTS_NAME,
        labels=step.labels,
        thresholds={label: thresholds[label] for label in step.labels[1:]},
        repeating=repeating,
        backbone=look[0] if look else None,
        heads=[Taught(gestures=step.labels[1:], appearance=bool(step.description_size))],
        paths={label: [_stored(way) for way in ways[:STORED_PATHS]] for label, ways in paths.items()},
    )
    write_model_file(path, manifest, {"step": step_graph(step)} | ({"look": look[1]} if look else {}), weights_of(step))


def step_graph(step: StreamStep) -> bytes:
    example = [
        torch.zeros(CELLS, CELLS, len(MAP_NAMES), dtype=torch.int8),
        *(torch.zeros(size) for size in (len(CONTEXT_NAMES), step.state_size, step.description_size) if size),
    ]
    return graph_of(step, example, *SIGNATURES["step"])


def read_stream_step(file: ModelFile) -> StreamStep:
    try:
        weights = safetensors.torch.load(file.weights())
        recogniser = Recogniser(file.manifest.labels[1:], len(weights.get("teachings.0.readout.centre", ())))
        step = StreamStep(MotionEncoder(), recogniser).eval()
        step.load_state_dict(weights)
    except (safetensors.SafetensorError, RuntimeError) as error:
        raise HandflowError(f"{file.path}: its weights are damaged") from error
    return step


def look_graph(step: LookStep) -> bytes:
    example = [
        torch.zeros(LOOK_PIXELS, LOOK_PIXELS, dtype=torch.uint8),
        torch.zeros(LOOK_CELLS, LOOK_CELLS),
        torch.zeros(1),
        torch.zeros(len(step.upper_half)),
    ]
    return graph_of(step, example, *SIGNATURES["look"])


def weights_of(network: nn.Module) -> bytes:
    weights = network.state_dict().items()
    return safetensors.torch.save(
        {name: (v.half() if v.is_floating_point() else v).contiguous() for name, v in weights}
    )


def graph_of(network: nn.Module, example: Sequence[Tensor], inputs: Sequence[str], outputs: Sequence[str]) -> bytes:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network.cpu().eval(),
            tuple(example),
            input_names=inputs[: len(example)],
            output_names=outputs,
            opset_version=18,
            optimize=False,
            verbose=False,
        )
    assert program
    return bytes(_compact(program).SerializeToString())


def _stored(points: Floats) -> list[tuple[float, float]]:
    return [(x, y) for x, y in normalised(evenly_spaced(points, STORED_POINTS)).round(3).tolist()]


def _compact(program: torch.onnx.ONNXProgram) -> onnx.ModelProto:
    """Weights are stored as float16, which ONNX Runtime casts back once, on loading.

    The exporter's notes go too: they hold stack traces, with paths from the machine that did the training.
    """
    optimize(program.model, input_size_limit=2**28, output_size_limit=2**28)
    ClearMetadataAndDocStringPass()(program.model)
    model = program.model_proto
    del model.graph.value_info[:]
    for stored in model.graph.initializer:
        values, name = onnx.numpy_helper.to_array(stored), stored.name
        if values.dtype == np.float32 and values.size > 1000:
            stored.CopyFrom(onnx.numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
            model.graph.node.insert(0, onnx.helper.make_node("Cast", [stored.name], [name], to=onnx.TensorProto.FLOAT))
    return model
