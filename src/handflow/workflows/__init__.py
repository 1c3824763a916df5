"""Whole jobs that a front end calls."""
