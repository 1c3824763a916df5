"""Training the papers' networks, which take whole clips."""
