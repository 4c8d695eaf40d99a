"""Carries out queued jobs."""
