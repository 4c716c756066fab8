"""Data padded to a few shapes, since JAX compiles anew for each shape.

Padding changes no answer: the extra rows have weight zero, and the extra columns are zero.
"""

import math
from typing import Any

import numpy as np
from scipy import sparse

Pair = tuple[np.ndarray, np.ndarray]
"""A fold's training rows and held-out rows."""

_TINY_SHAPE = (512, 32)
"""Tall data that fits in it shares one program, and still takes only milliseconds."""
_LEAST_STEP = 32
_STEPS_PER_DOUBLING = 8


def padded_shape(n: int, p: int) -> tuple[int, int]:
    """There is always a spare row, with which `pad_folds` fills up."""
    n_rows = _next_size(n)
    if n <= p:
        # Wide data must stay wide: ridge works on the smaller side, and is most accurate there.
        return n_rows, max(p, n_rows + 1)
    if n < _TINY_SHAPE[0] and p <= _TINY_SHAPE[1]:
        return _TINY_SHAPE
    return n_rows, p


def _next_size(count: int) -> int:
    power_of_two = 2 ** (count.bit_length() - 1)
    step = max(power_of_two // _STEPS_PER_DOUBLING, _LEAST_STEP)
    return (count // step + 1) * step


def pad_data(X: Any, y: np.ndarray, weights: np.ndarray) -> tuple[Any, np.ndarray, np.ndarray]:
    """The extra rows repeat one, so that they are in range for any family."""
    n, p = X.shape
    n_rows, n_columns = padded_shape(n, p)
    is_sparse = sparse.issparse(X)
    repeated = np.diff(X.tocsr().indptr).argmin() if is_sparse else n - 1
    rows = np.pad(np.arange(n), (0, n_rows - n), constant_values=repeated)
    if is_sparse:
        padded_X = X[rows]
        padded_X.resize(n_rows, n_columns)
    else:
        padded_X = np.zeros((n_rows, n_columns), X.dtype)
        padded_X[:n, :p] = X
        padded_X[n:, :p] = X[repeated]
    return padded_X, y[rows], np.pad(weights, (0, n_rows - n))


def pad_coef(coef: np.ndarray, n_columns: int) -> np.ndarray:
    padded = np.zeros((*coef.shape[:-1], n_columns), coef.dtype)
    padded[..., : coef.shape[-1]] = coef
    return padded


def pad_folds(folds: list[Pair], n_rows: int) -> list[Pair]:
    """Fill up the held-out rows with the last of the `n_rows` padded ones."""
    longest = max(len(test) for _, test in folds)
    even_share = math.ceil(n_rows / len(folds))
    size = even_share if longest <= even_share else _next_size(longest)
    return [
        (train, np.pad(test, (0, size - len(test)), constant_values=n_rows - 1))
        for train, test in folds
    ]
