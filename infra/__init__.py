"""Deployment files, and the same topology as local processes."""
