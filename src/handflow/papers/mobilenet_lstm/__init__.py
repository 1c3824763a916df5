"""Two MobileNetV2 streams, on RGB and on stacked flow, and an LSTM."""
