"""Random X, most of it degenerate in one or two ways."""

import numpy as np


def _duplicate_column(rng, X):
    X[:, -1] = rng.choice([1, 1, -1, 2]) * X[:, 0]


def _nearly_equal_columns(rng, X):
    X[:, -1] = X[:, 0] + 10 ** rng.uniform(-4, -1) * X[:, -1]


def _constant_columns(rng, X):
    X[:, rng.integers(X.shape[1], size=2)] = [0.0, rng.choice([0.1, 1.0, -7.0])]


def _sum_of_columns(rng, X):
    X[:] = np.round(8 * X) / 8  # So that the sum is exact in any precision.
    X[:, -1] = X[:, :2].sum(axis=1)


def _every_level_of_a_factor(rng, X):
    n_levels = min(3, X.shape[1])
    X[:, :n_levels] = np.eye(n_levels)[rng.integers(n_levels, size=len(X))]


def _one_nonzero_row(rng, X):
    X[:, 0] = np.arange(len(X)) == rng.integers(len(X))


def _common_factor(rng, X):
    X[:] = 0.1 * X + X[:, :1]


def _repeated_rows(rng, X):
    X[len(X) // 2 :] = X[rng.integers(len(X) // 2, size=len(X) - len(X) // 2)]


def _outlying_row(rng, X):
    X[rng.integers(len(X))] *= 30


def _mostly_zero(rng, X):
    X[rng.random(X.shape) < 0.8] = 0


def _large_mean(rng, X):
    X[:, rng.integers(X.shape[1])] += 10 ** rng.uniform(2, 6)


def _unequal_scales(rng, X):
    X *= 10 ** rng.uniform(-4, 4, X.shape[1])


def _extreme_unit(rng, X):
    X *= rng.choice([1e-8, 1e8])


DEFECTS = (
    _repeated_rows,
    _outlying_row,
    _mostly_zero,
    _common_factor,
    _every_level_of_a_factor,
    _one_nonzero_row,
    _nearly_equal_columns,
    _duplicate_column,
    _sum_of_columns,
    _constant_columns,
    _large_mean,
    _unequal_scales,
    _extreme_unit,
)


def draw_matrix(rng, shape, dtype):
    """X, and the names of its defects."""
    X = rng.standard_normal(shape)
    places = rng.choice(len(DEFECTS), rng.choice(3, p=[0.1, 0.5, 0.4]), replace=False)
    defects = [DEFECTS[place] for place in sorted(places)]
    for spoil in defects:
        spoil(rng, X)
    if dtype == "bool":
        X = X > 0
    elif dtype == "int8":
        X = np.clip(np.round(X), -128, 127)
    return X.astype(dtype), [defect.__name__.strip("_") for defect in defects]
