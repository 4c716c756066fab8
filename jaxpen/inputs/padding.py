"""Spare rows of weight zero, so that nearby shapes share their compiled programs."""

import numpy as np

_STEPS_PER_DOUBLING = 16
_LEAST_STEP = 8


def spare_rows(n: int, p: int) -> int:
    """Wide data stays wide: ridge works on the smaller side, and is most accurate there."""
    step = max(2 ** (n.bit_length() - 1) // _STEPS_PER_DOUBLING, _LEAST_STEP)
    n_spare = -n % step
    return min(n_spare, p - 1 - n) if p > n else n_spare


def with_spare_weights(
    weights: np.ndarray | None, n: int, n_spare: int, dtype: np.dtype
) -> np.ndarray:
    padded = np.zeros((n + n_spare, *(() if weights is None else weights.shape[1:])), dtype)
    padded[:n] = 1 if weights is None else weights
    return padded
