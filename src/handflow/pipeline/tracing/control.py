"""Branches, loops and calls. A value leaves a branch or a loop only in a Variable that was made outside it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import onnx
from onnx import ValueInfoProto, helper

from handflow.pipeline.tracing.scopes import current, entering
from handflow.pipeline.tracing.tensors import BOOL, FLOAT, INT, Tensor, Value, cast, node, where


class Variable(Tensor):
    """It stands for its latest value. `cast` gives one that will stay as it is."""

    def __init__(self, value: Value, kind: int = FLOAT) -> None:
        super().__init__(cast(value, kind).name, kind)
        current().variables.append(self)

    def set(self, value: Value, only: Tensor | None = None) -> None:
        self.name = cast(value if only is None else where(only, value, self), self.kind).name


@contextmanager
def when(condition: Tensor) -> Iterator[None]:
    scope, test = current(), condition.name
    before = {each: cast(each, each.kind) for each in scope.variables}
    with entering(scope.inner()) as taken:
        yield
        changed = [each for each, value in before.items() if each.name != value.name]
        then = taken.graph([], _outputs(changed))
    with entering(scope.inner()) as skipped:
        otherwise = skipped.graph([], _outputs([before[each] for each in changed]))
    scope.add("If", [test], _renamed(changed), then_branch=then, else_branch=otherwise)


@contextmanager
def repeat(times: Value) -> Iterator[Tensor]:
    """Gives the number of the turn."""
    scope, count = current(), cast(times, INT)
    outside = {each: each.name for each in scope.variables}
    inside = dict(zip(outside, _renamed(scope.variables), strict=True))
    turn, goes_on = Tensor(scope.new_name(), INT), Tensor(scope.new_name(), BOOL)
    with entering(scope.inner()) as body:
        yield turn
        changed = [each for each, name in inside.items() if each.name != name]
        outputs = _outputs([goes_on, *changed])
    for each in outside:
        if each not in changed:
            each.name = outside[each]
            if inside[each] in scope.used:
                scope.used.add(each.name)
                body.nodes.insert(0, helper.make_node("Identity", [each.name], [inside[each]]))
    inputs = [helper.make_tensor_value_info(each.name, each.kind, []) for each in (turn, goes_on)]
    inputs += [helper.make_tensor_value_info(inside[each], each.kind, None) for each in changed]
    given = [count.name, cast(True, BOOL).name, *(outside[each] for each in changed)]
    scope.add("Loop", given, _renamed(changed), body=body.graph(inputs, outputs))


def call(network: bytes, *inputs: Tensor) -> list[Tensor]:
    """Copies in a graph that has no branches of its own, as validation has made sure."""
    graph, scope = onnx.load_from_string(network).graph, current()
    prefix, names = scope.new_name(), {"": ""}
    for wanted, given in zip(graph.input, inputs, strict=True):
        names[wanted.name] = cast(given, wanted.type.tensor_type.elem_type).name
    scope.used.update(names.values())

    def renamed(name: str) -> str:
        return names.setdefault(name, f"{prefix}.{len(names)}")

    for stored in graph.initializer:
        stored.name = renamed(stored.name)
    for each in graph.node:
        each.input[:], each.output[:] = list(map(renamed, each.input)), list(map(renamed, each.output))
        each.name = ""
    scope.stored += graph.initializer
    scope.nodes += graph.node
    return [Tensor(renamed(each.name), each.type.tensor_type.elem_type) for each in graph.output]


def input_shape(network: bytes, name: str) -> list[int]:
    (wanted,) = (each for each in onnx.load_from_string(network).graph.input if each.name == name)
    return [side.dim_value for side in wanted.type.tensor_type.shape.dim]


def _outputs(values: Sequence[Tensor]) -> list[ValueInfoProto]:
    copies = (node("Identity", each, kind=each.kind) for each in values)
    return [helper.make_tensor_value_info(each.name, each.kind, None) for each in copies]


def _renamed(variables: Sequence[Variable]) -> list[str]:
    for each in variables:
        each.name = current().new_name()
    return [each.name for each in variables]
