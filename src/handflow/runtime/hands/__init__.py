"""Finding hands, following them, and naming what they do: model files of format 2."""
