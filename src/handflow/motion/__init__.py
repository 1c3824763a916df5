"""Optical flow, motion templates and the network's inputs."""
