"""Running a model's graph on ONNX Runtime."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnxruntime

from handflow.arrays import Floats
from handflow.errors import HandflowError
from handflow.motion.inputs import CELLS, CONTEXT_NAMES, MAP_NAMES, Motion
from handflow.runtime.model_file import GRAPH_INPUTS, GRAPH_OUTPUTS


class Reading(NamedTuple):
    """In the order of GRAPH_OUTPUTS."""

    event: Floats  # For each label, the probability that it has just been made.
    summary: Floats  # For each label, the probability that it was the last one made.
    timing: Floats  # Seconds since that gesture began, and since it ended.
    hand: Floats  # x and y in shares of the picture from its middle, and the probability that it is moving there.
    state: Floats


class Network:
    """Holds no state, so any number of streams and threads can share one."""

    def __init__(self, graph: bytes, labels: int, path: Path) -> None:
        options = onnxruntime.SessionOptions()
        # A step is too small to share out, and a waiting thread pool burns CPU.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(
                graph, options, providers=["CPUExecutionProvider"], enable_fallback=0
            )
            self._first_state = np.zeros(self._session.get_inputs()[-1].shape, np.float32)
            blank = Motion(
                np.zeros((CELLS, CELLS, len(MAP_NAMES)), np.int8), np.zeros(len(CONTEXT_NAMES), np.float32), 0
            )
            scored = len(self.step(blank, None).event)
        except Exception as error:  # ONNX Runtime's exceptions have no common base.
            raise HandflowError(f"{path}: its network is damaged") from error
        if scored != labels:
            raise HandflowError(f"{path}: is damaged: it has {labels} labels, and its network scores {scored}")

    def step(self, motion: Motion, previous: Reading | None) -> Reading:
        inputs = motion.maps, motion.context, self._first_state if previous is None else previous.state
        return Reading(*self._session.run(GRAPH_OUTPUTS, dict(zip(GRAPH_INPUTS, inputs, strict=True))))
