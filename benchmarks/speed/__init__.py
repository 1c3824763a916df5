"""The parts of run.py. A part takes an `Inputs` and yields `Row`s."""

import handflow  # noqa: F401 (Before ONNX Runtime, whose telemetry it turns off.)
