"""Matrix factorizations and triangular solves, in the layouts that LAPACK reads without a copy."""

import jax.numpy as jnp
from jax import Array, lax
from jax.scipy import linalg


def cholesky(matrix: Array) -> Array:
    """Return the lower Cholesky factor of a symmetric matrix, or NaN if it is not definite."""
    return lax.linalg.cholesky(matrix.T, symmetrize_input=False)  # LAPACK is column-major.


def cholesky_solve(factor: Array, columns: Array) -> Array:
    return linalg.cho_solve((factor, True), columns)


def eigh(matrix: Array) -> tuple[Array, Array]:
    """Return the ascending eigenvalues of a symmetric matrix, and its eigenvectors as columns."""
    return jnp.linalg.eigh(matrix.T, symmetrize_input=False)
