"""X that is compact or on disk, against the same numbers as a dense float64 array."""
