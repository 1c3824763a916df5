"""A linear probe on descriptions of hand shape, and the graph that runs it."""

from typing import NamedTuple

import numpy as np
import onnx
from onnx import helper, numpy_helper

from handflow.arrays import Floats, unit

STEPS, RATE, MOMENTUM, DECAY = 300, 0.5, 0.9, 2e-3
OTHERS_WEIGHT = 0.3  # Of all the shipped hands together, where each taught class has 1.
SAME_SHAPE_SHARE = 0.5


class Probe(NamedTuple):
    """Its logits have `none` first."""

    weights: Floats
    biases: Floats


def fit_probe(shapes: Floats, classes: Floats, others: Floats, count: int) -> Probe:
    """`others` are hands of every shape. They are `none`, unless they look like a taught pose."""
    centre, scale = others.mean(axis=0), 1 / np.sqrt(others.var(axis=0).sum())
    rows, others = (shapes - centre) * scale, (others - centre) * scale
    means = np.stack([rows[classes == each].mean(axis=0) for each in range(1, count)])
    alike = unit(others) @ unit(means).T
    others = others[alike.max(axis=1) < SAME_SHAPE_SHARE]
    weights = np.concatenate(
        [1 / np.bincount(classes)[classes], np.full(len(others), OTHERS_WEIGHT / max(1, len(others)))]
    )
    rows = np.pad(np.concatenate([rows, others]), ((0, 0), (0, 1)), constant_values=0.3).astype(np.float32)
    wanted = np.eye(count, dtype=np.float32)[np.pad(classes, (0, len(others)))]
    matrix = velocity = np.zeros((rows.shape[1], count), np.float32)
    for _ in range(STEPS):
        odds = np.exp(rows @ matrix)
        errors = (odds / odds.sum(axis=1, keepdims=True) - wanted) * weights[:, None].astype(np.float32)
        velocity = MOMENTUM * velocity - RATE * (rows.T @ errors + DECAY * matrix)
        matrix = matrix + velocity
    return Probe(matrix[:-1] * scale, 0.3 * matrix[-1] - centre @ matrix[:-1] * scale)


def with_probe(classifier: bytes, probe: Probe, keeps_poses: bool) -> bytes:
    """The classifier, with scores for no hand, `none`, the poses that it knew if they are kept, and the probe's."""
    model = onnx.load_from_string(classifier)
    graph, prefix = model.graph, f"probe{len(model.graph.node)}."
    known = graph.output[0].type.tensor_type.shape.dim[0]
    for node in graph.node:
        node.output[:] = [prefix + "before" if name == "scores" else name for name in node.output]
    # Each taught pose takes its share of all that is a hand. The rest is shared out as before.
    before = np.eye(known.dim_value)[:, : known.dim_value if keeps_poses else 2]
    before[2:, 1] = not keeps_poses
    taught = len(probe.biases) - 1
    no_hand = np.zeros((known.dim_value, before.shape[1] + taught))
    no_hand[0, 0] = 1
    constants = {
        "weights": probe.weights,
        "biases": probe.biases,
        "old": np.pad(before * (np.arange(len(before)) > 0)[:, None], ((0, 0), (0, taught))),
        "no_hand": no_hand,
        "hand": (np.arange(len(before)) > 0)[:, None],
        "rest": np.eye(taught + 1)[:, :1],
        "new": np.pad(np.eye(taught + 1)[:, 1:], ((0, 0), (before.shape[1], 0))),
    }
    graph.initializer.extend(
        numpy_helper.from_array(each.astype(np.float32), prefix + name) for name, each in constants.items()
    )

    def apply(operator: str, *inputs: str, output: str = "") -> str:
        output = output or f"{prefix}{len(graph.node)}"
        graph.node.append(
            helper.make_node(
                operator, [prefix + each if each in (*constants, "before") else each for each in inputs], [output]
            )
        )
        return output

    shares = apply("Softmax", apply("Add", apply("MatMul", "shape", "weights"), "biases"))
    old = apply("Mul", apply("MatMul", "before", "old"), apply("MatMul", shares, "rest"))
    new = apply("Mul", apply("MatMul", shares, "new"), apply("MatMul", "before", "hand"))
    apply("Sum", apply("MatMul", "before", "no_hand"), old, new, output="scores")
    known.dim_value = before.shape[1] + taught
    del graph.value_info[:]
    return bytes(model.SerializeToString())
