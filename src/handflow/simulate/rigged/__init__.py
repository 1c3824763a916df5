"""Rigged 3D people in real rooms, which the hand detector and the pose classifier learn from."""
