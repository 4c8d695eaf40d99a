"""Answering "if this goes wrong, how bad will it be?" from a trained bundle."""
