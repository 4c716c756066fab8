"""Families: the loss of one row, as a function of its linear predictor."""
