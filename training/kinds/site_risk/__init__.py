"""Trains the site-risk kind."""
