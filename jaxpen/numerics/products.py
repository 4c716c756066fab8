"""Matrix products at full precision. Without the flag, a GPU rounds float32 to TF32."""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.custom_batching import custom_vmap

from jaxpen.numerics.backend import on_cpu
from jaxpen.numerics.batching import with_plain_derivatives
from jaxpen.numerics.context import with_tracing_context

Product = Callable[[Array, Array], Array]

_FEW = 32
_LONG = 256
_MIN_REDUCED_SIZE = 2**12


def dot(left: Array, right: Array) -> Array:
    """`left @ right`. With the vectors on the left it is several times faster on a CPU."""
    return jnp.matmul(left, right, precision=_get_precision(left, right))


def dot_matrix(vectors: Array, matrix: Array) -> Array:
    """`dot` for the solvers' inner loops. It is differentiable, but `linear_transpose` fails."""
    return (_multiply_left if _is_slow_as_dot(vectors, matrix) else dot)(vectors, matrix)


def inner_matrix(vectors: Array, matrix: Array) -> Array:
    """The counterpart of `dot_matrix` for `inner`."""
    return (_multiply_right if _is_slow_as_dot(vectors, matrix) else inner)(vectors, matrix)


def _get_precision(left: Array, right: Array) -> lax.Precision:
    """float64 is exact at any setting, and `HIGHEST` would cost it XLA's fast CPU kernels."""
    is_float64 = jnp.result_type(left, right) == jnp.float64
    return lax.Precision.DEFAULT if is_float64 else lax.Precision.HIGHEST


def _contract_last(left: Array, right: Array) -> Array:
    contraction = (((left.ndim - 1,), (right.ndim - 1,)), ((), ()))
    return lax.dot_general(left, right, contraction, precision=_get_precision(left, right))


def _is_slow_as_dot(vector: Array, matrix: Array) -> bool:
    """On a CPU, a matrix-vector product at `HIGHEST` is up to 10 times slower than a reduction."""
    is_matvec = jnp.ndim(vector) == 1 and jnp.ndim(matrix) == 2 and matrix.size >= _MIN_REDUCED_SIZE
    return is_matvec and _get_precision(vector, matrix) == lax.Precision.HIGHEST and on_cpu()


def _batch_as_product(unbatched: Product, product: Product, reduction: Product) -> Product:
    """Under `vmap`, use `product` if the matrix is shared, and otherwise `reduction`."""
    function = custom_vmap(unbatched)

    @function.def_vmap
    @with_tracing_context
    def rule(_: int, batched: list[bool], vector: Array, matrix: Array) -> tuple[Array, bool]:
        axes = tuple(0 if flag else None for flag in batched)
        return jax.vmap(reduction if batched[1] else product, axes)(vector, matrix), True

    return function


def _reduce_rows(vector: Array, matrix: Array) -> Array:
    return jnp.sum(vector[:, None] * matrix, axis=0)


def _reduce_columns(vector: Array, matrix: Array) -> Array:
    return jnp.sum(vector * matrix, axis=1)


_multiply_left = with_plain_derivatives(_batch_as_product(_reduce_rows, dot, _reduce_rows), dot)
_multiply_right = with_plain_derivatives(
    _batch_as_product(_reduce_columns, _contract_last, _reduce_columns), _contract_last
)
dot_in_lanes = _batch_as_product(dot_matrix, dot, _reduce_rows)
"""`dot`, without a reverse mode. It is faster where each element of a batch has its own matrix."""


def inner(left: Array, right: Array) -> Array:
    """`left @ right.T`, without the transposed copy."""
    is_few = left.ndim == right.ndim == 2 and 1 < len(left) <= _FEW < len(right)
    if is_few and left.shape[1] >= _LONG:
        # A CPU repacks the second operand, so that should be the small one.
        swapped: Array = lax.optimization_barrier(inner(right, left))
        return swapped.T
    return _contract_last(left, right)


def upper_strips(vectors: Array) -> list[Array]:
    """`vectors @ vectors.T` in strips that start at the diagonal. XLA does not use symmetry."""
    count = len(vectors)
    # A single strip of a transposed float64 tile gets a slower kernel, which is bound to one core.
    fewest = 2 if count >= 96 and vectors.dtype == jnp.float64 else 1
    height = math.ceil(count / max(min(count // 160, 4), min(count // 224, 8), fewest))
    return [inner(vectors[top : top + height], vectors[top:]) for top in range(0, count, height)]


def symmetric(strips: list[Array]) -> Array:
    """The whole matrix, from its `upper_strips`."""
    rows = []
    for position, strip in enumerate(strips):
        height, width = strip.shape
        mirrored = [above[:, -width:][:, :height].T for above in strips[:position]]
        rows.append(jnp.concatenate([*mirrored, strip], axis=1))
    return jnp.concatenate(rows)
