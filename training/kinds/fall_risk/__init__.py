"""Trains the fall-risk kind."""
