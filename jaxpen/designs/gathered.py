"""A few columns of another design, written out."""

from jax import Array

from jaxpen.numerics.products import dot_matrix, inner_matrix, symmetric, upper_strips
from jaxpen.numerics.pytrees import pytree


@pytree
class Gathered:
    vectors: Array
    """One column in each row, (k, n)."""

    root_weights: Array | float = 1.0

    def weighted(self, root_weights: Array) -> Gathered:
        return Gathered(self.vectors, root_weights)

    def combine(self, coef: Array) -> Array:
        return dot_matrix(coef, self.vectors) * self.root_weights

    def correlate(self, residual: Array) -> Array:
        return inner_matrix(residual * self.root_weights, self.vectors)

    def gram(self) -> Array:
        return symmetric(upper_strips(self.vectors * self.root_weights))
