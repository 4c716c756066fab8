"""A family's problem as the solvers see it: the counterpart of `LeastSquares`.

The intercept is a last, unpenalized column. The scaling is such that, at the model without
columns, the loss is one half and its Hessian is about the columns' correlation matrix.
"""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jaxpen.designs.gathered import Gathered
from jaxpen.designs.with_intercept import WithIntercept
from jaxpen.families.family import Family, where_weighted
from jaxpen.least_squares import LeastSquares, Units, normalize
from jaxpen.numerics.products import dot
from jaxpen.numerics.pytrees import pytree, static
from jaxpen.numerics.rounding import epsilon, positive_or_one
from jaxpen.penalties.elastic_net import ElasticNet
from jaxpen.problem import Problem

_LEAST_ROUNDING = 0.004  # The slope's own rounding remains, however small the curvature.


@pytree
class Generalized:
    design: Any
    """With no row weights."""
    penalty: ElasticNet
    y: Array
    weights: Array
    base: Array
    """The linear predictor when all coefficients are zero."""
    spread: Array
    """What a unit of `design.combine` adds to it."""
    rounding: Array
    family: Family = static()

    noise = LeastSquares.noise

    def predictor(self, fitted: Array) -> Array:
        return where_weighted(self.weights, self.base + self.spread * fitted)

    def loss_at(self, fitted: Array) -> Array:
        return dot(self.family.loss(self.y, self.predictor(fitted)), self.weights)

    def residual_at(self, fitted: Array) -> Array:
        """Minus the loss's slope in each fitted value."""
        return -self.spread * self.weights * self.family.slope(self.y, self.predictor(fitted))

    def curvature_at(self, fitted: Array) -> Array:
        """Kept above zero, since a quadratic model divides by it."""
        curvature = self.family.curvature(self.y, self.predictor(fitted))
        curvature *= self.spread**2 * self.weights
        least = epsilon(fitted) * self.weights / self.weights.sum()
        return jnp.maximum(curvature, least)

    def calmed(self, fitted: Array) -> Generalized:
        """With the lower rounding floor of a fit whose classes are nearly separated.

        The predictor's rounding reaches the gradient through the curvature, which starts at one.
        """
        share = jnp.clip(10 * self.curvature_at(fitted).sum(axis=-1).max(), _LEAST_ROUNDING, 1)
        return dataclasses.replace(self, rounding=share * self.rounding)

    def residual(self, coef: Array) -> Array:
        return self.residual_at(self.design.combine(coef))

    def correlation(self, coef: Array) -> Array:
        correlation: Array = self.design.correlate(self.residual(coef))
        return correlation

    def loss(self, coef: Array, correlation: Array) -> Array:
        return self.loss_at(self.design.combine(coef))

    def scaling_cost(self, scaling: Array, coef: Array, correlation: Array) -> Array:
        """A bound that holds for any convex loss whose least value is zero."""
        return (1 - scaling) * jnp.maximum(self.loss(coef, correlation), 0)

    def restricted(
        self, design: Gathered, penalty: ElasticNet, outside: Array, gram: Array
    ) -> Generalized:
        base = self.base + self.spread * outside
        return dataclasses.replace(self, design=design, penalty=penalty, base=base)

    def quadratic(self, root_curvature: Array, fitted: Array) -> LeastSquares:
        """Least squares with the true gradient at `fitted`."""
        design = self.design.weighted(root_curvature)
        pull = self.residual_at(fitted) / positive_or_one(root_curvature)
        target = root_curvature * fitted + pull
        return LeastSquares(design, target, self.penalty, design.correlate(target), self.rounding)

    def anchored(
        self, root_curvature: Array, gram: Array, coef: Array, correlation: Array
    ) -> Anchored:
        """Least squares with that `correlation` at `coef`, and a curvature that may be older."""
        design, target = self.design.weighted(root_curvature), jnp.zeros_like(root_curvature)
        return Anchored(design, target, self.penalty, correlation, self.rounding, gram, coef)


@pytree
class Anchored(LeastSquares):
    """For pivoting alone, which needs no `target`: `moment` holds the correlations at `anchor`."""

    anchor: Array | float = 0.0

    def correlation(self, coef: Array) -> Array:
        return super().correlation(coef - self.anchor)

    def careful_correlation(self, coef: Array) -> Array:
        change: Array = self.design.correlate(self.design.combine(coef - self.anchor))
        return self.moment - change


StandardForm = LeastSquares | Generalized


def standard_form(problem: Problem) -> tuple[StandardForm, Units]:
    scaled, units = normalize(problem)
    if problem.is_gaussian:
        return scaled, units

    null, ones = problem.null_fit(), jnp.ones_like(problem.y)
    reach = jnp.inf if problem.settings.fit_intercept else 0.0
    penalty = jax.tree.map(
        jnp.append, scaled.penalty, ElasticNet(*jnp.array([0, 0, -reach, reach], ones.dtype))
    )
    base = null.level + problem.offsets
    generalized = Generalized(
        design=WithIntercept(scaled.design.weighted(ones)),
        penalty=penalty,
        y=problem.y,
        weights=problem.shares / (null.curvature * null.spread**2),
        base=base,
        spread=null.spread,
        rounding=scaled.rounding * (1 + (1 + dot(jnp.abs(base), problem.shares)) / null.spread),
        family=problem.settings.family,
    )
    return generalized, dataclasses.replace(
        units,
        column_mean=jnp.append(units.column_mean, -1),
        column_length=jnp.append(units.column_length, 1),
        lower=jnp.append(units.lower, -reach),
        upper=jnp.append(units.upper, reach),
    )
