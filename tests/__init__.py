"""Tests of jaxpen through its public API."""
