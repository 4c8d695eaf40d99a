"""The accident-type kind: what kind of accident a text describes."""
