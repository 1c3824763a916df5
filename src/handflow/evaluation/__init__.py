"""Metrics, and drawing results on frames."""
