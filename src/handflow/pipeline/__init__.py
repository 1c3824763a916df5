"""`Stream.push` as one ONNX graph, so that a program in another language has nothing to port.

Each module follows the one of its name in `runtime/` or `motion/`, which gives the reasons, and takes the named
constants from there. Times are seconds from the present frame, so they are never positive, and float32 is enough.
"""
