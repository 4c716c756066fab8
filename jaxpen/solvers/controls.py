"""The numbers that steer a solver without changing the problem."""

from typing import Any, NamedTuple

import numpy as np
from jax import Array

from jaxpen.solvers.spectrum import Spectrum

DEFAULT_MAX_ITER = 100_000


class Controls(NamedTuple):
    init: Array | None = None
    tol: Array | None = None
    max_iter: Any = np.int32(DEFAULT_MAX_ITER)
    spectrum: Spectrum | None = None
    """Ridge's factorization, if the caller has it already."""
    factor_index: Any = None
    """(p,), the one-hot block of each column, or p for a column that is in none."""
