"""The optional parts of the install."""

import sys
from importlib.util import find_spec

from handflow.errors import HandflowError

_MODULES = {
    "train": ("torch", "lightning", "timm", "onnxscript", "sklearn", "matplotlib", "tensorboardX"),
    "rebuild": ("anny", "fast_simplification", "moderngl", "scipy"),
    "serve": ("starlette", "uvicorn"),
    "studio": ("fastapi", "uvicorn", "websockets", "tomlkit"),
    "actions": ("paho", "httpx", *(("Xlib", "jeepney") if sys.platform == "linux" else ("pynput",))),
}


def need(extra: str, work: str = "this") -> None:
    if missing := next((name for name in _MODULES[extra] if not find_spec(name)), None):
        raise HandflowError(f'{work} needs {missing}; in a clone of handflow, run: pip install ".[{extra}]"')
