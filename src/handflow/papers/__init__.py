"""The two papers, a folder each, and the training that they share. Their networks name whole clips."""
