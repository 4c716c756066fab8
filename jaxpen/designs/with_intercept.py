"""Another design with a constant column after its last."""

import dataclasses

import jax.numpy as jnp
from jax import Array

from jaxpen.designs.centred import Centred
from jaxpen.matrices.matrix import Matrix
from jaxpen.numerics.pytrees import pytree


@pytree
class WithIntercept:
    base: Centred

    @property
    def X(self) -> Matrix:
        return self.base.X

    @property
    def shape(self) -> tuple[int, int]:
        n, p = self.base.shape
        return n, p + 1

    @property
    def root_weights(self) -> Array:
        return self.base.root_weights

    @property
    def is_present(self) -> Array:
        return jnp.append(self.base.is_present, True)

    def weighted(self, root_weights: Array) -> WithIntercept:
        return dataclasses.replace(self, base=self.base.weighted(root_weights))

    def subset(self, index: Array, spare: Matrix | None = None) -> WithIntercept:
        """Some columns of the base. The constant stays."""
        return WithIntercept(self.base.subset(index, spare))

    def squared_lengths(self) -> Array:
        return jnp.append(self.base.squared_lengths(), jnp.sum(self.base.root_weights**2))

    def combine(self, coef: Array) -> Array:
        return self.base.combine(coef[..., :-1]) + coef[..., -1:] * self.base.root_weights

    def correlate(self, residual: Array) -> Array:
        # The base needs this same sum, so XLA makes one pass for both.
        last = (residual * self.base.root_weights).sum(axis=-1, keepdims=True)
        return jnp.concatenate([self.base.correlate(residual), last], axis=-1)

    def columns(self, index: Array) -> Array:
        is_constant = index == self.base.shape[1]
        return self.base.columns(index) + is_constant[:, None] * self.base.root_weights

    def gram(self) -> Array:
        border = self.correlate(self.base.root_weights)
        return jnp.block([[self.base.gram(), border[:-1, None]], [border[None]]])

    def kernel(self, column_weights: Array, skip_unused: bool = False) -> Array:
        constant = self.base.root_weights
        own = column_weights[-1] * constant * constant[:, None]
        return self.base.kernel(column_weights[:-1], skip_unused) + own
