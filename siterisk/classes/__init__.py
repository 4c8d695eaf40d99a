"""What the kinds that answer with one of several classes share."""
