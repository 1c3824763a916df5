"""A graph's inputs and outputs, and what it keeps from one run to the next. Its caller starts all that as zeros."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from onnx import ValueInfoProto, helper

from handflow.arrays import Floats
from handflow.pipeline.tracing.control import Variable
from handflow.pipeline.tracing.scopes import IR_VERSION, OPSET, current
from handflow.pipeline.tracing.tensors import FAR, FLOAT, Constant, Tensor, cast, joined, where

NEXT = "next_"
Shape = Sequence[int | None]


class Memory:
    """Use it outside every branch and loop."""

    def __init__(self) -> None:
        self._inputs: list[ValueInfoProto] = []
        self._outputs: dict[str, tuple[Tensor, Shape]] = {}
        self._names = Counter[str]()
        self._kept: list[tuple[Variable, Floats, Floats]] = []  # With its first value, and which of it are times.
        self._state, self.elapsed = Tensor(current().new_name()), self.input("elapsed", [])
        self.kept(1)  # So that the caller's zeros can be told from a state.

    def input(self, name: str, shape: Shape, kind: int = FLOAT) -> Tensor:
        self._inputs.append(helper.make_tensor_value_info(name, kind, shape))
        return Tensor(name, kind)

    def output(self, name: str, value: Tensor, shape: Shape) -> None:
        self._outputs[self._unique(name)] = value, shape

    def stage(self, name: str, *shape: int) -> Variable:
        """An output that shows the work of one stage, or zeros on a frame that did not reach it."""
        self.output(name, variable := Variable(np.zeros(shape)), shape)
        return variable

    def kept(self, first: Constant, *shape: int, kind: int = FLOAT, times: Constant = False) -> Variable:
        """Where it holds `times`, they fall behind by `elapsed` on each run."""
        start, values = sum(each.size for _, each, _ in self._kept), np.full(shape, first, np.float32)
        variable = Variable(self._state[start : start + values.size].reshape(*shape), kind)
        self._kept.append((variable, values, np.full(shape, times, np.float32)))
        return variable

    def moment(self, *shape: int) -> Variable:
        """When something last happened. At first that is long ago."""
        return self.kept(-FAR, *shape, times=True)

    def picture(self, name: str, channels: int = 1, kind: int = FLOAT) -> Variable:
        """Its size depends on the frame's, so it is an input and an output of its own."""
        name, shape = self._unique(name), [1, channels, None, None]
        variable = Variable(self.input(name, shape, kind), kind)
        self.output(NEXT + name, variable, shape)
        return variable

    def model(self) -> bytes:
        scope = current()
        variables, firsts, times = zip(*self._kept, strict=True)
        first = np.concatenate(firsts, axis=None)
        self.output(NEXT + "state", joined(*variables), first.shape)
        # Only now is the state's layout known, but the nodes that unpack it must come first.
        later, scope.nodes = scope.nodes, []
        state = self.input("state", first.shape)
        aged = where(state[0] > 0, state - self.elapsed * np.concatenate(times, axis=None), cast(first))
        scope.add("Identity", [aged.name], [self._state.name])
        scope.nodes += later
        outputs = []
        for name, (value, shape) in self._outputs.items():
            scope.add("Identity", [value.name], [name])
            outputs.append(helper.make_tensor_value_info(name, value.kind, shape))
        graph, opsets = scope.graph(self._inputs, outputs), [helper.make_opsetid("", OPSET)]
        content: bytes = helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION).SerializeToString()
        return content

    def _unique(self, name: str) -> str:
        self._names[name] += 1
        return name if self._names[name] == 1 else f"{name}_{self._names[name]}"
