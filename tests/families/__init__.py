"""Tests of the families other than the gaussian."""
