"""Gestures that were taught from a few examples: each movement is cut out, and matched against them."""
