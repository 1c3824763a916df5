"""Teaching a `stream` model new gestures, on top of the built-in encoder."""
