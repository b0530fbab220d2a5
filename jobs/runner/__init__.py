"""A plan to published results."""
