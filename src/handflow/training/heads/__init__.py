"""Recurrent heads on the frozen motion encoder: the ones that teaching ships with, and one for a large dataset."""
