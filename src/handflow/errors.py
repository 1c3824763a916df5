"""The one exception that bad input raises."""


class HandflowError(ValueError):
    """Input that handflow cannot use. The message names the input and the cause."""
