"""A trained network becomes a model file."""

import copy
import logging
import warnings
from pathlib import Path

import numpy as np
import onnx
import safetensors.torch
import torch
from onnx_ir.passes.common import ClearMetadataAndDocStringPass
from onnxscript.optimizer import optimize

from handflow.motion.inputs import CELLS, CONTEXT_NAMES, MAP_NAMES
from handflow.networks.stream import STATE, StreamStep
from handflow.runtime.model_file import GRAPH_INPUTS, GRAPH_OUTPUTS, Manifest, write_model_file


def export(step: StreamStep, manifest: Manifest, path: Path) -> None:
    step = copy.deepcopy(step).cpu().eval()
    weights = {name: value.half() if value.is_floating_point() else value for name, value in step.state_dict().items()}
    example = (
        torch.zeros(CELLS, CELLS, len(MAP_NAMES), dtype=torch.int8),
        torch.zeros(len(CONTEXT_NAMES)),
        torch.zeros(STATE),
    )
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            step, example, input_names=GRAPH_INPUTS, output_names=GRAPH_OUTPUTS, opset_version=18, verbose=False
        )
    assert program
    write_model_file(path, manifest, _compact(program).SerializeToString(), safetensors.torch.save(weights))


def _compact(program: torch.onnx.ONNXProgram) -> onnx.ModelProto:
    """Weights are stored as float16, which ONNX Runtime casts back once, on loading.

    The exporter's notes go too: they hold stack traces, with paths from the machine that did the training.
    """
    optimize(program.model, input_size_limit=2**20, output_size_limit=2**20)
    ClearMetadataAndDocStringPass()(program.model)
    model = program.model_proto
    del model.graph.value_info[:]
    for stored in model.graph.initializer:
        values, name = onnx.numpy_helper.to_array(stored), stored.name
        if values.dtype == np.float32 and values.size > 1000:
            stored.CopyFrom(onnx.numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
            model.graph.node.insert(0, onnx.helper.make_node("Cast", [stored.name], [name], to=onnx.TensorProto.FLOAT))
    return model
