"""Sparse X, and the solver that needs only products."""
