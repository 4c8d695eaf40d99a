"""Finds the accidents that a note resembles."""
