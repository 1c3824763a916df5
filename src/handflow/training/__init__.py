"""The training loop, its data, and export to a model file. Needs torch."""

import os

# PyTorch's idle threads spin for milliseconds by default. When another program has one of the cores, each small
# operation then waits for it, and training is many times slower.
os.environ.setdefault("GOMP_SPINCOUNT", "500")
