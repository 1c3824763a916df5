"""Checking a stranger's graph before ONNX Runtime sees it, since that computes parts of a graph as it loads.

A graph passes if it is a straight line of arithmetic on tensors whose sizes are known and within the limits.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import onnx
from onnx import AttributeProto, NodeProto, TensorProto, TypeProto

from handflow.errors import UnfitGraphError

MOST_NODES, MOST_DIMENSIONS = 20_000, 8
# Numbers in all the tensors that are made, and multiplications. Loading may take more for each byte of the graph.
LOADING_NUMBERS, LOADING_PRODUCTS, NUMBERS_A_BYTE, PRODUCTS_A_BYTE = 2**26, 2**33, 16, 512
RUNNING_NUMBERS, RUNNING_PRODUCTS = 2**33, 2**41
_SHAPE_SIZED = 64  # A constant no larger than this may decide a shape.

# Their work is in step with the size of what they take and give.
_PLAIN = """
    Abs Add And ArgMax ArgMin Atan BatchNormalization Cast CastLike Ceil Clip Concat Constant ConstantOfShape Cos CumSum
    DepthToSpace DequantizeLinear Div Dropout Elu Equal Erf Exp Expand Flatten Floor Gather GatherElements GatherND Gelu
    GlobalAveragePool GlobalMaxPool Greater GreaterOrEqual GroupNormalization HardSigmoid HardSwish Identity
    InstanceNormalization IsInf IsNaN LayerNormalization LeakyRelu Less LessOrEqual Log LogSoftmax Max Mean Min Mish Mod
    Mul Neg Not Or Pad Pow PRelu QuantizeLinear Range Reciprocal ReduceL1 ReduceL2 ReduceLogSumExp ReduceMax ReduceMean
    ReduceMin ReduceProd ReduceSum ReduceSumSquare Relu Reshape Resize Round ScatterElements ScatterND Selu Shape
    Sigmoid Sign Sin Slice Softmax Softplus Softsign SpaceToDepth Split Sqrt Squeeze Sub Sum Tanh Tile TopK Transpose
    Trilu Unsqueeze Where
"""
_OPERATORS = {*_PLAIN.split(), "AveragePool", "Conv", "Gemm", "GRU", "LSTM", "MatMul", "MaxPool"}
_SHAPE_INPUTS = {"ConstantOfShape": 0, "Expand": 1, "Reshape": 1}  # Their length is the rank of the output.
_NUMBER_TYPES = {*range(TensorProto.FLOAT, TensorProto.UINT64 + 1)} - {TensorProto.STRING}
_HOLDERS = {AttributeProto.GRAPH, AttributeProto.GRAPHS, AttributeProto.TENSORS, AttributeProto.SPARSE_TENSOR}


def validate(content: bytes, run_on_loading: bool) -> None:
    """An UnfitGraphError says what is not allowed. Any other error means that the graph is damaged."""
    model = onnx.load_from_string(content)
    graph = model.graph
    if model.functions or graph.sparse_initializer:
        raise UnfitGraphError("has functions or sparse tensors, which are not allowed")
    if max(len(graph.node), len(graph.initializer), len(graph.input)) > MOST_NODES:
        raise UnfitGraphError(f"has more than the limit of {MOST_NODES:,} nodes")
    (opset,) = (each.version for each in model.opset_import if each.domain in ("", "ai.onnx"))
    tensors, size = _Tensors(opset), len(content)
    loading = _Budget("load", LOADING_NUMBERS + NUMBERS_A_BYTE * size, LOADING_PRODUCTS + PRODUCTS_A_BYTE * size)
    running = _Budget("run", RUNNING_NUMBERS, RUNNING_PRODUCTS)
    later = set() if run_on_loading else {given.name for given in graph.input}  # Tensors that wait for a run.
    for given in graph.input:
        (running if given.name in later else loading).spend(tensors.add(given.name, given.type))
    for stored in graph.initializer:
        loading.spend(tensors.add(stored.name, onnx.helper.make_tensor_type_proto(stored.data_type, stored.dims)))
        tensors.keep(stored.name, stored)
    for node in graph.node:
        waits = node.op_type != "Shape" and not later.isdisjoint(node.input)
        later.update(filter(None, node.output if waits else ()))
        (running if waits else loading).spend(*tensors.follow(node))


@dataclass
class _Budget:
    purpose: str
    numbers: int
    products: int

    def spend(self, numbers: int, products: int = 0) -> None:
        self.numbers, self.products = self.numbers - numbers, self.products - products
        if min(self.numbers, self.products) < 0:
            raise UnfitGraphError(f"is over the limit of {'memory' if self.numbers < 0 else 'time'} to {self.purpose}")


class _Tensors:
    """Shapes are inferred a node at a time, so that a graph is stopped before the inference itself can run away."""

    def __init__(self, opset: int) -> None:
        self._opset = opset
        self._types: dict[str, TypeProto] = {}
        self._shapes: dict[str, list[int]] = {}
        self._constants: dict[str, TensorProto] = {}

    def add(self, name: str, kind: TypeProto) -> int:
        """Gives how many numbers it holds."""
        if name in self._types:
            raise ValueError("two tensors have one name")
        tensor, sides = kind.tensor_type, kind.tensor_type.shape.dim
        known = tensor.HasField("shape") and all(side.HasField("dim_value") and side.dim_value >= 0 for side in sides)
        if tensor.elem_type not in _NUMBER_TYPES or not known or len(sides) > MOST_DIMENSIONS:
            raise UnfitGraphError("has a tensor that is not a fixed amount of numbers")
        self._types[name], self._shapes[name] = kind, [side.dim_value for side in sides]
        return _count(self._shapes[name])

    def keep(self, name: str, stored: TensorProto) -> None:
        if stored.data_location != TensorProto.DEFAULT or stored.external_data:
            raise UnfitGraphError("takes weights from another file, which is not allowed")
        if math.prod(stored.dims) <= _SHAPE_SIZED and stored.ByteSize() <= 32 * _SHAPE_SIZED:
            self._constants[name] = stored

    def follow(self, node: NodeProto) -> tuple[int, int]:
        """Gives how many numbers it makes, and with about how many multiplications."""
        if node.domain or node.op_type not in _OPERATORS or any(each.type in _HOLDERS for each in node.attribute):
            raise UnfitGraphError(f"uses the operator {node.op_type[:50]!r}, which is not allowed")
        if node.op_type in _SHAPE_INPUTS and node.input[_SHAPE_INPUTS[node.op_type]] not in self._constants:
            raise UnfitGraphError("has a tensor that is not a fixed amount of numbers")
        for attribute in node.attribute:
            if attribute.HasField("t"):
                self.keep(node.output[0] if node.op_type == "Constant" else "", attribute.t)
        given = {name: self._types[name] for name in node.input if name}
        schema, opsets = onnx.defs.get_schema(node.op_type, self._opset), [onnx.helper.make_opsetid("", self._opset)]
        made = onnx.shape_inference.infer_node_outputs(schema, node, given, self._constants, opset_imports=opsets)
        numbers = sum(self.add(name, made.get(name, TypeProto())) for name in node.output if name)
        return numbers, self._products(node, numbers)

    def _products(self, node: NodeProto, made: int) -> int:
        taken = [self._shapes[name] for name in node.input if name]
        match node.op_type:
            case "Conv":
                return made * _count(taken[1][1:])
            case "Gemm":
                return math.isqrt(made * _count(taken[0]) * _count(taken[1]))
            case "MatMul":
                return made * taken[0][-1]
            case "GRU" | "LSTM":
                return _count(taken[0][:2]) * (_count(taken[1]) + _count(taken[2]))
            case "AveragePool" | "MaxPool":
                return made * _count(onnx.helper.get_node_attr_value(node, "kernel_shape"))
            case _:
                return made + sum(map(_count, taken))


def _count(shape: Sequence[int]) -> int:
    """An empty side counts as one, so that it cannot hide the others."""
    return math.prod(max(1, side) for side in shape)
