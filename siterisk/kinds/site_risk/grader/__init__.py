"""Says how dangerous a note is."""
