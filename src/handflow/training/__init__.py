"""The training loop, its data, and export to a model file. Needs torch."""
