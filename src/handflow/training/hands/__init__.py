"""The recipe of `commands` and `poses`: their data, their losses and their export."""
