"""The stores of labels: the log, its counts, rulings on it, and what training has taken."""
