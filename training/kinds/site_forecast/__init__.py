"""Trains the site-forecast kind."""
