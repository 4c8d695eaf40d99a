"""Trains the severity-graph kind, on PyTorch Geometric."""
