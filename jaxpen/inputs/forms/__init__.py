"""The forms in which users give X, and the way from each to a `Matrix`."""
