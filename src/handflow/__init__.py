"""Recognise hand gestures in video and webcams, on a CPU."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

from handflow.errors import HandflowError
from handflow.terms import View

if TYPE_CHECKING:
    from handflow.runtime.controls import Dial, Pointer, Slider
    from handflow.runtime.events import Adjustment, Event, Hand, Pointing
    from handflow.runtime.model import Model, Prediction, load
    from handflow.runtime.stream import Stream
    from handflow.runtime.watch import Watch
    from handflow.workflows.interface import Report, evaluate, train

__all__ = [
    "Adjustment",
    "Dial",
    "Event",
    "Hand",
    "HandflowError",
    "Model",
    "Pointer",
    "Pointing",
    "Prediction",
    "Report",
    "Slider",
    "Stream",
    "View",
    "Watch",
    "evaluate",
    "load",
    "train",
]

# ONNX Runtime reports its use to Microsoft unless this is set before it starts.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
# With these, a camera can take half a minute to open on Windows. OpenCV must not have loaded yet.
os.environ.setdefault("OPENCV_VIDEOIO_MSMF_ENABLE_HW_TRANSFORMS", "0")

_HOMES = {
    **dict.fromkeys(("Dial", "Pointer", "Slider"), "runtime.controls"),
    **dict.fromkeys(("Adjustment", "Event", "Hand", "Pointing"), "runtime.events"),
    **dict.fromkeys(("Model", "Prediction", "load"), "runtime.model"),
    "Stream": "runtime.stream",
    "Watch": "runtime.watch",
    **dict.fromkeys(("Report", "evaluate", "train"), "workflows.interface"),
}


def __getattr__(name: str) -> object:
    """OpenCV, PyAV and ONNX Runtime load on first use, so that `handflow --help` does not wait for them."""
    if name not in _HOMES:
        raise AttributeError(f"module 'handflow' has no attribute {name!r}")
    return getattr(import_module(f"handflow.{_HOMES[name]}"), name)
