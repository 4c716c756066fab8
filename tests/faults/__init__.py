"""Regression tests, by kind, for inputs that once gave wrong results or errors."""
