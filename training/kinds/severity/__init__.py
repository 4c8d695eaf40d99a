"""Training the severity kind on a table of accidents."""
