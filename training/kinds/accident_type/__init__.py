"""Trains the accident-type kind."""
