"""A graph's convolutions and large matrices in 8 bits. Recurrent layers stay in floats, since their errors add up."""

import logging
import tempfile
from collections.abc import Sequence
from pathlib import Path

import onnx
import onnxruntime
from onnxruntime import quantization

from handflow.arrays import Arrays

SMALLEST_MATRIX = 2**16


class _Samples(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, inputs: Sequence[Arrays]) -> None:
        self._inputs = iter(inputs)

    def get_next(self) -> Arrays | None:
        return next(self._inputs, None)


def quantised(graph: bytes, inputs: Sequence[Arrays]) -> bytes:
    """`inputs` show the range of values that each layer has to cover."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC  # Undoes the float16 casts.
    with tempfile.TemporaryDirectory() as folder:
        plain, small = Path(folder, "plain.onnx"), Path(folder, "small.onnx")
        options.optimized_model_filepath = str(plain)
        onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        model = onnx.load(plain)
        sizes = {each.name: each.ByteSize() // 4 for each in model.graph.initializer}
        chosen = [
            node.name
            for node in model.graph.node
            if node.op_type in ("Conv", "Relu", "Clip", "MaxPool")
            or (node.op_type in ("Gemm", "MatMul") and sizes.get(node.input[1], 0) >= SMALLEST_MATRIX)
        ]
        logging.disable(logging.WARNING)  # It advises a step that has just been done.
        try:
            quantization.quantize_static(
                plain,
                small,
                _Samples(inputs),
                per_channel=True,
                reduce_range=True,  # Without VNNI, products of full 8-bit numbers overflow.
                activation_type=quantization.QuantType.QUInt8,
                nodes_to_quantize=chosen,
            )
        finally:
            logging.disable(logging.NOTSET)
        return small.read_bytes()
