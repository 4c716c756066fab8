"""Choosing lambda: grids, held-out predictions and their scores."""
