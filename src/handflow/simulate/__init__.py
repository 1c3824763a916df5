"""Rendered video of people gesturing."""
