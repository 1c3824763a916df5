"""Array types."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# OpenCV's stubs return arrays of any number type, so these say what an array holds more than they enforce it.
Image = NDArray[Any]
Floats = NDArray[Any]
Int8s = NDArray[np.int8]
Arrays = dict[str, NDArray[Any]]
