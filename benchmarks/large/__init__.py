"""Time and peak memory on large data, and how both grow: `python -m benchmarks.large`."""
