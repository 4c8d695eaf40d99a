"""What the trainers that read text share."""
