"""What the service records of its own answers."""
