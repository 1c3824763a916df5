"""Running a graph on ONNX Runtime."""

from collections.abc import Callable

import numpy as np
import onnxruntime

from handflow.arrays import Arrays, Floats
from handflow.errors import HandflowError

# For each graph of a model file, the names of its inputs and outputs. A step has a description only if there is a look.
SIGNATURES = {
    "step": (
        ("maps", "context", "state", "description"),
        ("event", "summary", "timing", "hand", "next_state", "features"),
    ),
    "look": (("picture", "weights", "elapsed", "state"), ("description", "next_state")),
    "segmenter": (("features",), ("logits",)),
    "detector": (("pictures",), ("detections",)),
    "head": (("observations", "state"), ("scores", "timing", "next_state")),
    "classifier": (("crop",), ("scores", "correction", "shape")),
}


def _type_name(onnx_name: str) -> str:
    name = onnx_name.removeprefix("tensor(").removesuffix(")")
    return "float32" if name == "float" else name


class Graph:
    """Holds no state, so any number of streams and threads can share one."""

    def __init__(self, content: bytes, threads: int = 1) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.inter_op_num_threads = threads, 1
        options.log_severity_level = 4
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        # Otherwise four bytes in the content would choose another format, which has not been vetted.
        options.add_session_config_entry("session.load_model_format", "ONNX")
        self._session = onnxruntime.InferenceSession(
            content, options, providers=["CPUExecutionProvider"], enable_fallback=0, read_config_from_model=0
        )
        self.shapes: dict[str, list[int]] = {each.name: each.shape for each in self._session.get_inputs()}
        self.output_shapes: dict[str, list[int]] = {each.name: each.shape for each in self._session.get_outputs()}
        self._outputs = list(self.output_shapes)

    @property
    def signature(self) -> dict[str, object]:
        sides = {"inputs": self._session.get_inputs(), "outputs": self._session.get_outputs()}
        return {
            side: {each.name: {"type": _type_name(each.type), "shape": each.shape} for each in sides[side]}
            for side in sides
        }

    def zeros(self, name: str) -> Floats:
        return np.zeros(self.shapes[name], np.float32)

    def run(self, *inputs: Floats) -> list[Floats]:
        try:
            outputs: list[Floats] = self._session.run(self._outputs, dict(zip(self.shapes, inputs, strict=True)))
        except Exception as error:  # ONNX Runtime's exceptions have no common base.
            raise HandflowError("the model's network is damaged, or has run out of memory") from error
        return outputs


OpenGraph = Callable[[bytes, int], Graph]  # From its content and a number of threads.


class Recorder(Graph):
    """Keeps what it was run on."""

    def __init__(self, content: bytes) -> None:
        super().__init__(content, threads=0)
        self.inputs: list[Arrays] = []

    def run(self, *inputs: Floats) -> list[Floats]:
        self.inputs.append(dict(zip(self.shapes, inputs, strict=True)))
        return super().run(*inputs)
