"""The long-running service: named cameras, their actions, Home Assistant and the feed."""
