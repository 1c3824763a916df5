"""The graph that is being written, and the branches and loop bodies that are open in it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from numpy.typing import NDArray
from onnx import GraphProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

OPSET, IR_VERSION = 18, 10


@dataclass
class Scope:
    names: Iterator[int] = field(default_factory=count)  # These two are shared by all of a graph's scopes.
    used: set[str] = field(default_factory=set)
    variables: list[Any] = field(default_factory=list)
    nodes: list[NodeProto] = field(default_factory=list)
    stored: list[TensorProto] = field(default_factory=list)
    _constants: dict[object, str] = field(default_factory=dict)

    def inner(self) -> Scope:
        return Scope(self.names, self.used, self.variables.copy())

    def new_name(self) -> str:
        return f"t{next(self.names)}"

    def add(self, operator: str, inputs: Sequence[str], outputs: Sequence[str], **attributes: Any) -> None:
        self.used.update(inputs)
        self.nodes.append(helper.make_node(operator, inputs, outputs, **attributes))

    def constant(self, values: NDArray[Any]) -> str:
        key = values.dtype, values.shape, values.tobytes()
        if key not in self._constants:
            self._constants[key] = self.new_name()
            self.stored.append(numpy_helper.from_array(values, self._constants[key]))
        return self._constants[key]

    def graph(self, inputs: Sequence[ValueInfoProto], outputs: Sequence[ValueInfoProto]) -> GraphProto:
        return helper.make_graph(self.nodes, self.new_name(), inputs, outputs, self.stored)


_current = ContextVar[Scope]("scope")


def current() -> Scope:
    return _current.get()


@contextmanager
def entering(scope: Scope) -> Iterator[Scope]:
    token = _current.set(scope)
    try:
        yield scope
    finally:
        _current.reset(token)
