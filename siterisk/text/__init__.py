"""What the kinds that read text share."""
