"""Turns public files into ready data sets."""
