"""A few examples become a model, without torch."""
