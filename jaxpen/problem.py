"""The problem as the user states it, in the data's own units. All of it is differentiable."""

import dataclasses
from typing import Literal, NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxpen.conventions import Convention, Multipliers, multipliers
from jaxpen.families.family import Family, best_level, where_weighted
from jaxpen.families.standard import GAUSSIAN
from jaxpen.matrices.dense import vector_moments
from jaxpen.matrices.matrix import Matrix
from jaxpen.numerics.products import dot
from jaxpen.numerics.pytrees import pytree, static
from jaxpen.numerics.rounding import epsilon
from jaxpen.penalties.elastic_net import ElasticNet

Missing = Literal["raise", "drop"]


@dataclasses.dataclass(frozen=True)
class Settings:
    """The choices that are not numbers."""

    family: Family
    fit_intercept: bool
    standardize: bool
    convention: Convention
    missing: Missing
    exposure_is_weight: bool = False
    """Whether `exposure` means the rate `y / exposure` with those weights, or else a log offset."""


class NullFit(NamedTuple):
    """The model without columns."""

    level: Array
    curvature: Array
    """The mean of the loss's second derivative: 1 for the gaussian family."""
    spread: Array
    """The unit of the linear predictor, `sqrt(2 loss / curvature)`: the gaussian's sd."""


@pytree
class Problem:
    """One response's data and penalty. `lam` is kept apart, since a path has many.

    `X`, `y` and `offset` are measured from origins near their means, so that a large mean costs
    no digits. A `level` is an intercept in those shifted coordinates.
    """

    X: Matrix
    y: Array
    rho: Array
    weights: Array | None
    offset: Array | None
    penalty_factor: Array | None
    lower: Array | None
    upper: Array | None
    x_origin: Array
    y_origin: Array
    offset_origin: Array
    settings: Settings = static()

    @property
    def total_weight(self) -> Array | float:
        return len(self.y) if self.weights is None else self.weights.sum()

    @property
    def shares(self) -> Array:
        """The weights, scaled to sum to one."""
        weights = jnp.ones_like(self.y) if self.weights is None else self.weights
        return weights / self.total_weight

    @property
    def offsets(self) -> Array:
        return jnp.zeros_like(self.y) if self.offset is None else self.offset

    @property
    def is_gaussian(self) -> bool:
        return self.settings.family is GAUSSIAN

    @property
    def is_bounded(self) -> bool:
        return self.lower is not None or self.upper is not None

    def intercept(self, level: Array, coef: Array) -> Array:
        return level + (self.y_origin - self.offset_origin - dot(coef, self.x_origin))

    def level(self, intercept: Array, coef: Array) -> Array:
        return intercept - (self.y_origin - self.offset_origin - dot(coef, self.x_origin))

    def predictor(self, level: Array, coef: Array) -> Array:
        eta = level[..., None] + self.X.combine(coef) + self.offsets
        return eta if self.is_gaussian else where_weighted(self.shares, eta)

    def residual(self, level: Array, coef: Array) -> Array:
        """Minus the loss's slope in each row. Under a canonical link, that is `y - mean`."""
        return -self.settings.family.slope(self.y, self.predictor(level, coef))

    def loss(self, level: Array, coef: Array) -> Array:
        """The mean loss, before the convention's `total` multiplier."""
        return dot(self.settings.family.loss(self.y, self.predictor(level, coef)), self.shares)

    def best_level(self, coef: Array | None = None) -> Array:
        """The level that fits best beside `coef`, or without any columns."""
        if not self.settings.fit_intercept:
            return jnp.zeros((), self.y.dtype)
        offsets = self.offsets if coef is None else self.offsets + self.X.combine(coef)
        if self.is_gaussian:
            return vector_moments(self.y - offsets, self.shares)[0]
        return best_level(self.settings.family, self.y, self.shares, offsets)

    def null_fit(self) -> NullFit:
        """A response that needs no columns is given a spread of one."""
        level, family = self.best_level(), self.settings.family
        if self.is_gaussian:
            mean, variance = vector_moments(self.y - self.offsets, self.shares)
            square = variance if self.settings.fit_intercept else variance + mean**2
            return NullFit(level, jnp.ones_like(level), _root_or_one(square))
        eta = where_weighted(self.shares, level + self.offsets)
        curvature = dot(family.curvature(self.y, eta), self.shares)
        square = 2 * dot(family.loss(self.y, eta), self.shares) / curvature
        is_rounding = square < 64 * epsilon(square) * (1 + jnp.abs(level))
        return NullFit(level, curvature, _root_or_one(jnp.where(is_rounding, 0, square)))

    def multipliers(self) -> Multipliers:
        convention = self.settings.convention
        response_sd = self.null_fit().spread if self.is_gaussian and convention == "glmnet" else 1.0
        return multipliers(convention, self.total_weight, response_sd, self.penalty_factor)

    def penalty(self, variance: Array | None = None) -> ElasticNet:
        """The penalty at `lam = 1`. Pass the columns' variances if they are at hand."""
        if variance is None:
            _, variance = self.X.moments(self.shares)
        ones = jnp.ones_like(variance)
        factor = ones if self.penalty_factor is None else self.penalty_factor
        excluded = self.excluded(variance)
        factor = jnp.where(excluded, 0, factor)
        unit = self.column_units(variance)
        _, l1, l2 = self.multipliers()
        return ElasticNet(
            l1=l1 * self.rho * factor * unit,
            l2=l2 * (1 - self.rho) * factor * unit**2,
            lower=jnp.where(excluded, 0, -jnp.inf * ones if self.lower is None else self.lower),
            upper=jnp.where(excluded, 0, jnp.inf * ones if self.upper is None else self.upper),
        )

    def excluded(self, variance: Array) -> Array:
        """The columns that are left out of the model."""
        excluded = (variance == 0) & (self.settings.convention == "glmnet")
        return excluded | (False if self.penalty_factor is None else self.penalty_factor == jnp.inf)

    def column_units(self, variance: Array) -> Array:
        """The `s` of the objective."""
        return _root_or_one(variance) if self.settings.standardize else jnp.ones_like(variance)


def _root_or_one(square: Array) -> Array:
    return jnp.sqrt(jnp.where(square == 0, 1, square))
