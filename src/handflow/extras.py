"""The optional parts of the install."""

from importlib.util import find_spec

from handflow.errors import HandflowError

_MODULES = {
    "train": ("torch", "lightning", "timm", "onnxscript", "sklearn", "matplotlib", "tensorboardX"),
    "studio": ("fastapi", "uvicorn", "websockets", "tomlkit"),
    "actions": ("pynput", "paho", "httpx"),
}


def need(extra: str) -> None:
    if missing := next((name for name in _MODULES[extra] if not find_spec(name)), None):
        raise HandflowError(f'this needs {missing}; in a clone of handflow, run: pip install ".[{extra}]"')
