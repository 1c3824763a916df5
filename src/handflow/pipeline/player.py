"""Runs a pipeline along a video: all that a program in another language has to do."""

from typing import Any, cast

import numpy as np

from handflow.arrays import Arrays, Image
from handflow.pipeline.tracing.memory import NEXT
from handflow.runtime.graph import Graph
from handflow.terms import SENSITIVITY


class Player:
    def __init__(self, pipeline: Graph, sensitivity: float = SENSITIVITY) -> None:
        self._graph = pipeline
        self._seconds: float | None = None
        wanted = cast(dict[str, Any], pipeline.signature["inputs"])
        self._inputs: Arrays = {
            name: np.zeros([side or 1 for side in each["shape"]], each["type"]) for name, each in wanted.items()
        }
        self._inputs["sensitivity"] = np.array(sensitivity, np.float32)

    def push(self, picture: Image, seconds: float) -> Arrays:
        """Gives the outputs that are not memory."""
        elapsed, self._seconds = 0 if self._seconds is None else seconds - self._seconds, seconds
        self._inputs |= {"picture": picture, "elapsed": np.array(elapsed, np.float32)}
        outputs = dict(zip(self._graph.output_shapes, self._graph.run(*self._inputs.values()), strict=True))
        self._inputs |= {name: outputs.pop(NEXT + name) for name in self._inputs if NEXT + name in outputs}
        return outputs
