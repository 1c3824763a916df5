"""The neural networks. Needs torch."""
