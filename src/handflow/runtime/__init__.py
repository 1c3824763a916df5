"""The model file, clip classification, the stream and event spotting."""
