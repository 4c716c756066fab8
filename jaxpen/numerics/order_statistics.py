"""Partial sorting."""

import jax.numpy as jnp
from jax import Array, lax


def top(values: Array, count: int) -> tuple[Array, Array]:
    """Return the `count` largest values, as float32 in descending order, and their indices."""
    # XLA falls back to a full sort in float64, or if the result is sliced without a barrier.
    # One barrier around the pair crashes its partitioner.
    best, index = map(lax.optimization_barrier, lax.top_k(values.astype(jnp.float32), count))
    return best, index


def find_spanning_scale(scales: Array, row_weights: Array) -> Array:
    """Return the smallest of the column `scales` (p,) that can matter to a fit. Zeros are ignored.

    That is the k-th largest, where k is the number of rows of positive weight: the k largest
    columns can interpolate. The result has no derivative, and is 0 if all `scales` are.
    """
    scales = lax.stop_gradient(scales)
    if len(scales) <= len(row_weights) // 2:
        return jnp.min(scales, where=scales > 0, initial=scales.max())
    _, index = top(jnp.log(scales), min(len(scales), len(row_weights)))
    count = jnp.minimum(jnp.count_nonzero(scales), jnp.count_nonzero(row_weights))
    return scales[index[jnp.maximum(count - 1, 0)]]
