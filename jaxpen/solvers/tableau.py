"""A Hessian with its block on the support inverted, kept up to date one column at a time.

This is the sweep operator of stepwise regression. With S the swept columns and N the rest,

    T[S, S] = -inv(H[S, S])
    T[S, N] = inv(H[S, S]) H[S, N]
    T[N, N] = H[N, N] - H[N, S] inv(H[S, S]) H[S, N]

Sweeping a column in or out is a rank-one update. Those wait in a queue and are applied together,
as one matrix product, so that a single sweep never touches the whole matrix.
"""

import dataclasses

import jax.numpy as jnp
from jax import Array, lax

from jaxpen.numerics.products import dot, dot_matrix, inner, inner_matrix
from jaxpen.numerics.pytrees import pytree
from jaxpen.numerics.rounding import epsilon


@pytree
class Tableau:
    base: Array
    """(m, m), the tableau before the queued sweeps."""
    intact: Array
    """(m,), zero where a queued sweep has replaced the row and column of `base`."""
    queue: Array
    """(depth, m), the vectors of the rank-one updates."""
    queue_scales: Array
    n_queued: Array
    diagonal: Array
    side: Array
    """(m,), the side of zero that a swept column is on. Zero for the others."""
    flat: Array
    """A curvature up to this is a rounding error: the support spans that column."""
    lam: Array
    """The strength at which the ridge term entered the Hessian."""

    @staticmethod
    def unswept(gram: Array, l2: Array, lam: Array) -> Tableau:
        size = len(gram)
        depth = min(size + 1, 16 if size <= 256 else 32 if size <= 1024 else 64)
        return Tableau(
            base=gram + jnp.diag(lam * l2),
            intact=jnp.ones_like(l2),
            queue=jnp.zeros((depth, size), gram.dtype),
            queue_scales=jnp.zeros(depth, gram.dtype),
            n_queued=jnp.zeros((), int),
            diagonal=jnp.diagonal(gram) + lam * l2,
            side=jnp.zeros_like(l2),
            flat=jnp.full_like(lam, 16 * epsilon(lam)),
            lam=lam,
        )

    @property
    def swept(self) -> Array:
        return self.side != 0

    @property
    def is_full(self) -> Array:
        return self.n_queued == len(self.queue)

    def column(self, index: Array) -> Array:
        stored = _at(self.base, index) * self.intact * _at(self.intact, index)
        return stored - dot_matrix(_at(self.queue, index, axis=1) * self.queue_scales, self.queue)

    def multiply(self, vector: Array) -> Array:
        stored = dot_matrix(vector * self.intact, self.base) * self.intact
        return stored - dot_matrix(inner_matrix(vector, self.queue) * self.queue_scales, self.queue)

    def sweep(self, index: Array, column: Array, side: Array, really: Array) -> Tableau:
        """Sweep a column in on `side`, or out if `side` is zero. Does nothing unless `really`."""
        is_pivot = (jnp.arange(len(column)) == index) & really
        scale = jnp.where(really, 1 / _at(column, index), 0)
        vector = jnp.where(is_pivot, jnp.where(side == 0, 1, -1), column)
        # Erasing the pivot's row and column, instead of cancelling them, loses no digits.
        erased = jnp.where(scale == 0, len(column), index)
        queue = self.queue.at[:, erased].set(0, mode="drop")
        return dataclasses.replace(
            self,
            intact=jnp.where(is_pivot, 0, self.intact),
            queue=lax.dynamic_update_index_in_dim(queue, vector, self.n_queued, axis=0),
            queue_scales=lax.dynamic_update_index_in_dim(
                self.queue_scales, scale, self.n_queued, axis=0
            ),
            n_queued=self.n_queued + really,
            diagonal=jnp.where(is_pivot, 0, self.diagonal) - scale * vector**2,
            side=jnp.where(is_pivot, side, self.side),
        )

    def flush(self) -> Tableau:
        """Apply the queued sweeps."""
        # Folding the transpose into the product would get it a slower kernel.
        updates = dot(lax.optimization_barrier(self.queue.T * self.queue_scales), self.queue)
        return dataclasses.replace(
            self,
            base=self.base * self.intact * self.intact[:, None] - updates,
            intact=jnp.ones_like(self.intact),
            queue_scales=jnp.zeros_like(self.queue_scales),
            n_queued=jnp.zeros_like(self.n_queued),
        )

    def replace_columns(self, slots: Array, products: Array, l2: Array) -> Tableau:
        """Put new columns, with their (k, m) rows of the Gram matrix, in unswept slots.

        The queue must be empty. Slots past the end are ignored.
        """
        on_support = jnp.where(self.swept, products, 0)
        rows = products - on_support - dot(on_support, self.base)
        corner = products.at[:, slots].get(mode="clip") - inner(rows, on_support)
        corner += jnp.diag(self.lam * l2)
        rows = rows.at[:, slots].set(corner, mode="drop")
        magnification = jnp.max(dot(on_support**2, -self.diagonal))
        return dataclasses.replace(
            self,
            base=set_rows_and_columns(self.base, slots, rows),
            diagonal=self.diagonal.at[slots].set(jnp.diagonal(corner), mode="drop"),
            flat=jnp.maximum(self.flat, 8 * epsilon(corner) * magnification),
        )


def set_rows_and_columns(matrix: Array, index: Array, rows: Array) -> Array:
    return matrix.at[:, index].set(rows.T, mode="drop").at[index].set(rows, mode="drop")


def _at(values: Array, index: Array, axis: int = 0) -> Array:
    return lax.dynamic_index_in_dim(
        values, index, axis, keepdims=False, allow_negative_indices=False
    )
