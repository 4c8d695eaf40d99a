"""Makes, fills and copies a workspace."""
