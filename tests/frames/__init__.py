"""Tests of pandas and polars input."""
