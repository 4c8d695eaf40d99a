"""Builds the search for accidents."""
