"""Training: one folder for each kind, and the search, evaluation and reports that they share."""
