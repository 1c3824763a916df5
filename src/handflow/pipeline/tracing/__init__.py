"""Writes an ONNX graph by running code that reads like NumPy. It knows nothing of gestures."""
