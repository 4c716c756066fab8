"""The problem as the solvers see it: no intercept, no weights and no units.

    minimize  |target - design @ coef|² / 2 + lam * penalty(coef)

The target and every column have length one, so one rounding floor serves all data.
"""

import dataclasses
from typing import Any

import jax.numpy as jnp
from jax import Array

from jaxpen.designs.centred import Centred
from jaxpen.designs.gathered import Gathered
from jaxpen.designs.with_intercept import WithIntercept
from jaxpen.numerics.batching import in_chunks
from jaxpen.numerics.products import dot_matrix
from jaxpen.numerics.pytrees import pytree
from jaxpen.numerics.rounding import epsilon, largest, root
from jaxpen.penalties.elastic_net import ElasticNet
from jaxpen.problem import Problem


@pytree
class LeastSquares[Design: (Centred, Gathered, WithIntercept)]:
    design: Design
    target: Array
    penalty: ElasticNet
    """At `lam = 1`."""
    moment: Array
    """The columns' correlations with the target."""
    rounding: Array
    """The relative error of a product with the design."""
    gram: Array | None = None

    def with_gram(self) -> LeastSquares[Design]:
        if self.gram is not None:
            return self
        column_bytes = self.target.nbytes
        gram = in_chunks(type(self.design).gram, len(self.moment) * column_bytes)(self.design)
        return dataclasses.replace(self, gram=gram)

    def residual(self, coef: Array) -> Array:
        return self.target - self.design.combine(coef)

    def careful_correlation(self, coef: Array) -> Array:
        """From the data itself. A Gram matrix has lost half the digits of collinear columns."""
        return self.design.correlate(self.residual(coef))

    def correlation(self, coef: Array) -> Array:
        """Minus the gradient of the loss."""
        if self.gram is None:
            return self.careful_correlation(coef)
        return self.moment - dot_matrix(coef, self.gram)

    def curvature(self, direction: Array) -> Array:
        """The Hessian of the loss times `direction`."""
        if self.gram is None:
            return self.design.correlate(self.design.combine(direction))
        return dot_matrix(direction, self.gram)

    def loss(self, coef: Array, correlation: Array) -> Array:
        """The loss at `coef`, given its `correlation`, without touching the data."""
        explained = jnp.sum(coef * (self.moment + correlation), axis=-1)
        return jnp.maximum(jnp.sum(self.target**2) - explained, 0) / 2

    def scaling_cost(self, scaling: Array, coef: Array, correlation: Array) -> Array:
        """The loss's part of the duality gap, when the dual point is the scaled residual."""
        return (1 - scaling) ** 2 * self.loss(coef, correlation)

    def restricted(
        self, design: Gathered, penalty: ElasticNet, outside: Array | float, gram: Array
    ) -> LeastSquares[Gathered]:
        """The problem in a few columns, with the fitted values of all others held at `outside`."""
        target = self.target - outside
        return LeastSquares(design, target, penalty, design.correlate(target), self.rounding, gram)

    def noise(self: Any, coef: Array) -> Array:
        """The size of the rounding error in a correlation at `coef`."""
        noise: Array = 4 * self.rounding * (1 + jnp.linalg.norm(coef, axis=-1))
        return noise


@pytree
class Units:
    """The way between a `LeastSquares` and the `Problem` that it came from."""

    column_mean: Array
    column_length: Array
    response_mean: Array
    response_length: Array
    lower: Array
    upper: Array
    prior: Array
    """The minimum-norm fit has the least `sum(coef**2 / prior)`, in the solvers' units."""

    def to_solver(self, coef: Array) -> Array:
        """Where the solvers have a column for the intercept, it starts from zero."""
        coef = jnp.pad(coef, [(0, 0)] * (coef.ndim - 1) + [(0, len(self.lower) - coef.shape[-1])])
        return coef * (self.column_length / self.response_length)

    def to_data(self, coef: Array, penalty: ElasticNet) -> Array:
        """Coefficients that reached a bound sit exactly on it."""
        converted = coef * (self.response_length / self.column_length)
        converted = jnp.where(coef <= penalty.lower, self.lower, converted)
        converted = jnp.where(coef >= penalty.upper, self.upper, converted)
        return jnp.clip(converted, self.lower, self.upper)


def balance(problem: Problem, shares: Array) -> tuple[Centred, Array, Array]:
    """The design whose columns have length one under `shares`, their lengths and variances."""
    mean, variance = in_chunks(type(problem.X).moments, problem.X.nbytes)(problem.X, shares)
    if problem.settings.fit_intercept:
        centre, mean_square = mean, variance
    else:
        centre, mean_square = jnp.zeros_like(mean), variance + mean**2
    is_empty = (mean_square == 0) | problem.excluded(variance)
    length = jnp.sqrt(jnp.where(mean_square == 0, 1, mean_square))
    return (
        Centred(problem.X, root(shares), centre, jnp.where(is_empty, 0, 1 / length)),
        length,
        variance,
    )


def normalize(problem: Problem) -> tuple[LeastSquares[Centred], Units]:
    """Only the target is particular to the gaussian family."""
    design, length, variance = balance(problem, problem.shares)
    penalty, null = problem.penalty(variance), problem.null_fit()
    # The data says nothing about an empty column, so it stays as near to zero as it may.
    units = Units(
        column_mean=design.centre,
        column_length=length,
        response_mean=null.level,
        response_length=null.spread,
        lower=jnp.where(design.is_present, penalty.lower, penalty.rest),
        upper=jnp.where(design.is_present, penalty.upper, penalty.rest),
        prior=design.is_present * (length / problem.column_units(variance)) ** 2,
    )
    curvature = 1 if problem.is_gaussian else null.curvature
    penalty = ElasticNet(
        l1=penalty.l1 / length / null.spread / curvature,
        l2=penalty.l2 / length**2 / curvature,
        lower=units.to_solver(units.lower),
        upper=units.to_solver(units.upper),
    )
    target = design.root_weights * (problem.y - problem.offsets - null.level) / null.spread
    # Centring after the product, instead of before it, costs digits if the mean is far out.
    rounding = epsilon(target) * (1 + largest(design.centre * design.scale))
    return LeastSquares(design, target, penalty, design.correlate(target), rounding), units
