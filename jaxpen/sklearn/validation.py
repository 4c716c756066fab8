"""scikit-learn's validation of X, y and `sample_weight`, which here also honors masks."""

import threading
from typing import Any

import numpy as np
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from jaxpen.inputs.arrays import ArrayLike

_SPARSE_FORMATS = ("csr", "csc")  # Any other is converted: scorers take rows of X.
_COMPACT_DTYPES = (np.bool_, np.int8, np.uint8, np.int16, np.uint16)

# `check_array` saves and restores the global warning filters, which concurrent calls would corrupt.
VALIDATION_LOCK = threading.RLock()


def validate_arrays(estimator: Any, dtypes: tuple[type, ...], *data: Any, **options: Any) -> Any:
    """`validate_data` on X, or on X and y. Small integers keep their dtype, as in `jp.fit`."""
    for name, values in zip("Xy", data, strict=False):
        _require_unmasked(name, values)
    with VALIDATION_LOCK:
        accepted = [*dtypes, *_COMPACT_DTYPES]
        return validate_data(
            estimator, *data, accept_sparse=_SPARSE_FORMATS, dtype=accepted, **options
        )


def read_sample_weight(sample_weight: ArrayLike, row_count: int) -> np.ndarray:
    if sample_weight is None:
        return np.ones(row_count)
    _require_unmasked("sample_weight", sample_weight)
    if np.isscalar(sample_weight):
        sample_weight = np.full(row_count, sample_weight)
    with VALIDATION_LOCK:
        weights: np.ndarray = check_array(
            sample_weight,
            ensure_2d=False,
            dtype=np.float64,
            ensure_non_negative=True,
            input_name="sample_weight",
        )
    if weights.shape != (row_count,):
        raise ValueError(f"sample_weight.shape == {weights.shape}, expected {(row_count,)}.")
    if not weights.any():
        raise ValueError("Sample weights must contain at least one non-zero number.")
    return weights


def _require_unmasked(name: str, values: Any) -> None:
    if np.ma.isMA(values) and np.ma.is_masked(values):
        indices = zip(("row", "column"), np.argwhere(values.mask)[0], strict=False)
        cell = ", ".join(f"{axis} {index}" for axis, index in indices)
        raise ValueError(f"{name} must be finite, but it is masked at {cell}.")
