"""Any source becomes upright RGB frames with true times."""
