"""An event becomes a key press, a command, a webhook or an MQTT message."""
