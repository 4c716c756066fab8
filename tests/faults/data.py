"""Seeded data for the regression tests."""

import numpy as np


def make_regression(shape=(64, 4), seed=0):
    """Return a standard normal X, and y = 2 x0 - x1 + 0.5 noise."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=shape)
    return X, 2 * X[:, 0] - X[:, 1] + 0.5 * rng.normal(size=len(X))


def make_classification(shape=(64, 4), seed=0):
    X, signal = make_regression(shape, seed)
    return X, signal + np.random.default_rng([seed, 1]).logistic(size=len(X)) > 0


def scale_columns(X, columns, factor):
    scaled = X.copy()
    scaled[:, columns] *= factor
    return scaled
