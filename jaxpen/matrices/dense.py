"""An ordinary array."""

import jax.numpy as jnp
from jax import Array, lax

from jaxpen.matrices.matrix import Matrix, corrected_moments
from jaxpen.numerics.products import dot_matrix, inner, inner_matrix
from jaxpen.numerics.pytrees import pytree


@pytree
class Dense(Matrix):
    values: Array

    @property
    def shape(self) -> tuple[int, int]:
        n, p = self.values.shape
        return n, p

    @property
    def nbytes(self) -> int:
        return self.values.nbytes

    def combine(self, coef: Array) -> Array:
        return inner_matrix(coef, self.values)

    def correlate(self, residual: Array) -> Array:
        return dot_matrix(residual, self.values)

    def columns(self, index: Array) -> Array:
        return jnp.asarray(self.values).at[:, index].get(mode="clip").T

    def rows(self, top: Array, height: int) -> Array:
        return lax.dynamic_slice_in_dim(self.values, top, height)

    def combine_at(self, coef: Array, rows: Array) -> Array:
        return inner(coef, jnp.asarray(self.values).at[rows].get(mode="clip"))


def vector_moments(values: Array, weights: Array) -> tuple[Array, Array]:
    rough_mean = jnp.sum(weights * values)
    centred = values - rough_mean
    return corrected_moments(rough_mean, jnp.sum(weights * centred), jnp.sum(weights * centred**2))
