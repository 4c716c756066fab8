"""Tests of choosing lambda, batches of fits and resampling."""
