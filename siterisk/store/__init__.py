"""What a workspace remembers outside DVC and MLflow: labels, decisions and the queue."""
