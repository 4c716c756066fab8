"""Whether dense linear algebra is worth its time and memory, next to products with X itself."""

from jaxpen.matrices.matrix import Matrix
from jaxpen.numerics.compiling import add_to_compilation_key
from jaxpen.numerics.memory import memory_bytes

SMALL_WORK = 2**32
"""This many multiplications in a matrix product take a fraction of a second."""
PRODUCTS_WORTH = 20_000
"""A solve by products costs about as much as this many of those for each stored entry."""
_REPEATS = 8
"""Newton's method factorizes again and again, which tilts the balance by about this much."""
_SMALL_COPY = 2**24
_BYTES_PER_SQUARE = 64
"""For each entry of the smaller side's square: a Gram matrix, its inverse and their copies."""
add_to_compilation_key(lambda: (SMALL_WORK, PRODUCTS_WORTH))


def is_sparse(X: Matrix) -> bool:
    n, p = X.shape
    return X.n_stored < n * p


def may_factorize(X: Matrix, repeatedly: bool = False) -> bool:
    """Factorizing the smaller side of X is exact however collinear it is, so it comes first."""
    n, p = X.shape
    side = min(n, p)
    allowed = PRODUCTS_WORTH * X.n_stored / (_REPEATS if repeatedly and is_sparse(X) else 1)
    is_quick = side * n * p <= max(SMALL_WORK, allowed)
    return is_quick and _BYTES_PER_SQUARE * side**2 <= memory_bytes()


def may_write_out(X: Matrix, n_columns: int) -> bool:
    return n_columns * X.shape[0] <= max(_SMALL_COPY, 4 * X.n_stored)


def may_hold_working_set(X: Matrix, size: int) -> bool:
    """Its columns are taken to be float64, and to be held twice."""
    return size * (16 * X.shape[0] + _BYTES_PER_SQUARE * size) <= memory_bytes()
