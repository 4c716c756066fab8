"""Synthetic designs and responses, and real data read from disk."""

from pathlib import Path

import numpy as np
import scipy.sparse

SIGNAL_TO_NOISE = 3.0


class MissingDataError(Exception):
    """A case needs a real data set that is not at hand."""


def standardize(X: np.ndarray) -> np.ndarray:
    centred = X - X.mean(axis=0)
    scale = centred.std(axis=0)
    return np.ascontiguousarray(centred / np.where(scale > 0, scale, 1.0))


def correlated_design(rng: np.random.Generator, n: int, p: int, correlation: float) -> np.ndarray:
    """Standardized columns that follow an AR(1) process."""
    columns = rng.standard_normal((p, n))
    innovation_scale = np.sqrt(1 - correlation**2)
    for index in range(1, p):
        columns[index] = correlation * columns[index - 1] + innovation_scale * columns[index]
    return standardize(columns.T)


def sparse_design(
    rng: np.random.Generator, n: int, p: int, density: float
) -> scipy.sparse.csc_array:
    """Normal entries in random places. The columns have variance one, but are not centred."""
    entries = np.unique(rng.integers(n * p, size=round(density * n * p)))
    columns, rows = (index.astype(np.int32) for index in np.divmod(entries, n))
    X = scipy.sparse.csc_array((rng.standard_normal(len(entries)), (rows, columns)), (n, p))
    X.data /= np.sqrt(X.power(2).mean(axis=0) - X.mean(axis=0) ** 2)[columns]
    return X


def sparse_response(rng: np.random.Generator, X: np.ndarray, n_true: int) -> np.ndarray:
    """A noisy combination of `n_true` random columns. Signal to noise is a ratio of variances."""
    n, p = X.shape
    support = rng.choice(p, n_true, replace=False)
    signal = X[:, support] @ rng.standard_normal(n_true)
    y = signal + signal.std() / np.sqrt(SIGNAL_TO_NOISE) * rng.standard_normal(n)
    # Unit variance gives a fixed lambda the same meaning for every response.
    return y / y.std()


def real_data(folder: Path | None, name: str) -> dict[str, np.ndarray]:
    """The arrays of `<name>.npz`, with X standardized."""
    if folder is None:
        raise MissingDataError(f"it needs --data, a folder that holds {name}.npz")
    file = folder / f"{name}.npz"
    if not file.is_file():
        raise MissingDataError(f"{file} does not exist")
    with np.load(file) as archive:
        arrays = dict(archive)
    arrays["X"] = standardize(arrays["X"].astype(np.float64))
    return arrays
