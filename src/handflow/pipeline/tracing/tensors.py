"""Tensors whose operations add nodes to the graph.

All arithmetic is in float32, indices and sizes too, since that is the one type for which every runtime has every
operator.
"""

from collections.abc import Sequence
from functools import reduce
from types import EllipsisType
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper

from handflow.pipeline.tracing.scopes import current

FLOAT, INT, BOOL, BYTE = TensorProto.FLOAT, TensorProto.INT64, TensorProto.BOOL, TensorProto.UINT8
FAR = 1e9  # In place of infinity, which would make NaN of a masked product.

type Constant = float | Sequence[Any] | NDArray[Any]
type Value = Tensor | Constant
type Index = Value | slice[Any, Any, Any] | EllipsisType | None


class Tensor:
    __array_ufunc__ = None  # So that an array on the left leaves the operation to us.

    def __init__(self, name: str, kind: int = FLOAT) -> None:
        self.name, self.kind = name, kind

    def __bool__(self) -> bool:
        raise TypeError("a tensor has no value until the graph runs; use `when` or `where`")

    def __add__(self, other: Value) -> Tensor:
        return calculated("Add", self, other)

    def __sub__(self, other: Value) -> Tensor:
        return calculated("Sub", self, other)

    def __rsub__(self, other: Value) -> Tensor:
        return calculated("Sub", other, self)

    def __mul__(self, other: Value) -> Tensor:
        return calculated("Mul", self, other)

    __radd__, __rmul__ = __add__, __mul__

    def __truediv__(self, other: Value) -> Tensor:
        return calculated("Div", self, other)

    def __rtruediv__(self, other: Value) -> Tensor:
        return calculated("Div", other, self)

    def __floordiv__(self, other: Value) -> Tensor:
        return calculated("Floor", self / other)

    def __matmul__(self, other: Value) -> Tensor:
        return calculated("MatMul", self, other)

    def __neg__(self) -> Tensor:
        return calculated("Neg", self)

    def __abs__(self) -> Tensor:
        return calculated("Abs", self)

    def __lt__(self, other: Value) -> Tensor:
        return calculated("Less", self, other, kind=BOOL)

    def __le__(self, other: Value) -> Tensor:
        return calculated("LessOrEqual", self, other, kind=BOOL)

    def __gt__(self, other: Value) -> Tensor:
        return calculated("Greater", self, other, kind=BOOL)

    def __ge__(self, other: Value) -> Tensor:
        return calculated("GreaterOrEqual", self, other, kind=BOOL)

    def equals(self, other: Value) -> Tensor:
        return calculated("Equal", self, other, kind=BOOL)

    def __and__(self, other: Value) -> Tensor:
        return node("And", self, cast(other, BOOL), kind=BOOL)

    def __or__(self, other: Value) -> Tensor:
        return node("Or", self, cast(other, BOOL), kind=BOOL)

    def __invert__(self) -> Tensor:
        return node("Not", self, kind=BOOL)

    def __getitem__(self, key: Index | tuple[Index, ...]) -> Tensor:
        """As in NumPy, but each array indexes its own axis, and `...` may only come first."""
        indices = list(key) if isinstance(key, tuple) else [key]
        result, behind = self, 0
        from_end = indices[0] is ...
        for place, index in reversed(list(enumerate(indices))[from_end:]):
            axis = -1 - behind if from_end else sum(each is not None for each in indices[:place])
            result = result._along(axis, index)
            behind += index is None or isinstance(index, slice)
        return result

    def _along(self, axis: int, index: Index) -> Tensor:
        assert index is not ...
        if index is None:
            return node("Unsqueeze", self, cast([axis], INT), kind=self.kind)
        if not isinstance(index, slice):
            return node("Gather", self, cast(index, INT), kind=self.kind, axis=axis)
        if index.start is index.stop is index.step is None:
            return self
        given = zip((index.start, index.stop, axis, index.step), (0, FAR, 0, 1), strict=True)
        bounds = (usual if each is None else each for each, usual in given)
        return node(
            "Slice",
            self,
            *(cast(joined(each) if isinstance(each, Tensor) else [each], INT) for each in bounds),
            kind=self.kind,
        )

    @property
    def shape(self) -> Tensor:
        return cast(node("Shape", self, kind=INT))

    def reshape(self, *sides: int) -> Tensor:
        return node("Reshape", self, cast(sides, INT), kind=self.kind)

    def transpose(self, *axes: int) -> Tensor:
        return node("Transpose", self, kind=self.kind, perm=axes)

    def sum(self, *axes: int) -> Tensor:
        return self._reduced("ReduceSum", axes)

    def prod(self, *axes: int) -> Tensor:
        return self._reduced("ReduceProd", axes)

    def mean(self, *axes: int) -> Tensor:
        return self._reduced("ReduceMean", axes)

    def min(self, *axes: int) -> Tensor:
        return self._reduced("ReduceMin", axes)

    def max(self, *axes: int) -> Tensor:
        return self._reduced("ReduceMax", axes)

    def any(self, *axes: int) -> Tensor:
        return self.sum(*axes) > 0

    def length(self, axis: int = -1) -> Tensor:
        return self._reduced("ReduceL2", [axis])

    def _reduced(self, operator: str, axes: Sequence[int]) -> Tensor:
        return node(operator, cast(self), *([cast(axes, INT)] if axes else []), keepdims=0)

    def argmax(self, axis: int = 0) -> Tensor:
        return node("ArgMax", cast(self), kind=INT, axis=axis, keepdims=0)

    def argmin(self, axis: int = 0) -> Tensor:
        return node("ArgMin", cast(self), kind=INT, axis=axis, keepdims=0)

    def cumsum(self) -> Tensor:
        return node("CumSum", cast(self), cast(0, INT))

    def clip(self, least: Value, most: Value) -> Tensor:
        return minimum(maximum(self, least), most)

    def least(self, count: Tensor) -> Tensor:
        scope = current()
        values, indices = scope.new_name(), scope.new_name()
        scope.add("TopK", [self.name, cast(count, INT).name], [values, indices], largest=0, sorted=0)
        return Tensor(values)

    def rows_where(self, wanted: Tensor) -> Tensor:
        return node("Compress", self, wanted, axis=0)


def node(operator: str, *inputs: Tensor | None, kind: int = FLOAT, **attributes: Any) -> Tensor:
    scope = current()
    name = scope.new_name()
    scope.add(operator, ["" if each is None else each.name for each in inputs], [name], **attributes)
    return Tensor(name, kind)


def cast(value: Value, kind: int = FLOAT) -> Tensor:
    if isinstance(value, Tensor):
        return Tensor(value.name, kind) if value.kind == kind else node("Cast", value, kind=kind, to=kind)
    return Tensor(current().constant(np.asarray(value).astype(helper.tensor_dtype_to_np_dtype(kind))), kind)


def calculated(operator: str, *inputs: Value, kind: int = FLOAT, **attributes: Any) -> Tensor:
    return node(operator, *map(cast, inputs), kind=kind, **attributes)


def where(condition: Tensor, value: Value, otherwise: Value) -> Tensor:
    return node("Where", condition, cast(value), cast(otherwise))


def minimum(first: Value, *others: Value) -> Tensor:
    return reduce(lambda least, each: calculated("Min", least, each), others, cast(first))


def maximum(first: Value, *others: Value) -> Tensor:
    return reduce(lambda most, each: calculated("Max", most, each), others, cast(first))


def exp(value: Value) -> Tensor:
    return calculated("Exp", value)


def log(value: Value) -> Tensor:
    return calculated("Log", value)


def sqrt(value: Value) -> Tensor:
    return calculated("Sqrt", value)


def square(value: Tensor) -> Tensor:
    return value * value


def rounded(value: Value) -> Tensor:
    """Halves go to the even number, as in Python."""
    return calculated("Round", value)


def arange(count: Value) -> Tensor:
    return calculated("Range", 0, count, 1)


def concat(*parts: Value, axis: int = 0) -> Tensor:
    return calculated("Concat", *parts, axis=axis)


def joined(*parts: Value) -> Tensor:
    """Numbers and arrays as one vector."""
    return concat(*(cast(each).reshape(-1) for each in parts))


def expanded(value: Value, shape: Value) -> Tensor:
    return node("Expand", cast(value), cast(shape, INT))
