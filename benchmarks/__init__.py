"""Measurements, each beside its peer in one run. See docs/benchmarks.md."""
