"""Trains what grades notes."""
