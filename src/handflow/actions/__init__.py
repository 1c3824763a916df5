"""An event or a control's value becomes a key press, a command, a webhook or an MQTT message."""
