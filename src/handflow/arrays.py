"""Array types, and unit vectors."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# OpenCV's stubs return arrays of any number type, so these say what an array holds more than they enforce it.
Image = NDArray[Any]
Floats = NDArray[Any]
Int8s = NDArray[np.int8]
Arrays = dict[str, NDArray[Any]]


def unit(vectors: Floats) -> Floats:
    scaled: Floats = vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)
    return scaled
