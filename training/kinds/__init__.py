"""A trainer for each kind."""
