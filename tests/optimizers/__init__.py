"""Tests of optax optimizers, as solvers and in training loops."""
