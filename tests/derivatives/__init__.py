"""Derivatives of fits, one file for each transformation."""
