"""A version's scores, figures and report."""
