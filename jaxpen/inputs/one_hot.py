"""Detection of one-hot encoded factors: adjacent columns of 0 and 1 that sum to 1 in every row."""

from typing import Any

import numpy as np
import scipy.sparse

_SAMPLE_ROWS = 8


def find_factors(X: Any) -> np.ndarray | None:
    """Return each column's factor (p,), or p where it has none. Return None if there are none.

    Only NumPy arrays and SciPy sparse matrices are searched.
    """
    if isinstance(X, np.ndarray):
        sample = X[:_SAMPLE_ROWS]
        is_binary = ((sample == 0) | (sample == 1)).all(axis=0)
        if not np.any(is_binary[1:] & is_binary[:-1]):
            return None
        (candidates,) = np.nonzero(is_binary)
        columns = X if len(candidates) > X.shape[1] // 8 else X[:, candidates]
    elif scipy.sparse.issparse(X):
        columns = scipy.sparse.csc_array(X) if X.format not in ("csr", "csc") else X
        if np.count_nonzero(columns.data == 1) < X.shape[0]:
            return None
    else:
        return None

    # A random integer combination of the rows is exact, and turns the search into one of sums.
    n, p = X.shape
    row_keys = np.random.default_rng(0).integers(1, 2**20, n).astype(float)
    sums = np.full(p, np.inf)
    with np.errstate(all="ignore"):
        sums[slice(None) if columns.shape[1] == p else candidates] = _sum_rows(row_keys, columns)
    total = row_keys.sum()
    sums = np.where((sums >= 0) & (sums < total) & (sums == np.round(sums)), sums, 2 * total)
    bounds = np.cumulative_sum(sums.astype(np.int64), include_initial=True)
    stops = np.minimum(np.searchsorted(bounds, bounds[:-1] + int(total)), p)
    (starts,) = np.nonzero((bounds[stops] - bounds[:-1] == total) & (sums > 0))

    factor_index, end = np.full(p, p, np.int32), 0
    for start, stop in zip(starts, stops[starts], strict=True):
        if start >= end and _is_one_hot(X, slice(start, stop)):
            factor_index[start:stop], end = start, stop
    return factor_index if end else None


def _sum_rows(row_keys: np.ndarray, X: Any) -> np.ndarray:
    """`row_keys @ X`. Unlike BLAS, `einsum` neither copies X to float64 nor starts threads."""
    return np.einsum("i,ij->j", row_keys, X) if isinstance(X, np.ndarray) else row_keys @ X


def _is_one_hot(X: Any, columns: slice) -> bool:
    block = (X if isinstance(X, np.ndarray) or X.format in ("csr", "csc") else X.tocsc())[
        :, columns
    ]
    return bool(np.all((block != 0).sum(axis=1) == 1) and np.all(block.sum(axis=1) == 1))
