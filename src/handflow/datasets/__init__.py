"""Labelled clips on disk."""
