"""What a family is. Its derivatives come from JAX."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxpen.numerics.control_flow import while_loop
from jaxpen.numerics.ranges import is_finite


def identity(values: Array) -> Array:
    return values


@dataclasses.dataclass(frozen=True)
class Family:
    """A loss for `family=`. Make it once: each new one compiles anew.

    Args:
        name: For tables and messages.
        loss: Of `(y, eta)`, entry by entry: half the unit deviance, so zero at a perfect fit.
            It must be convex and twice differentiable in the linear predictor `eta`.
        mean: From `eta` to the response scale.
        link: The inverse of `mean`.
        allows: Which responses are valid. Written with operators, to serve NumPy and JAX alike.
        wording: The same in words, to follow "y must be".
        has_unit_dispersion: Whether the deviance is a log-likelihood as it stands, for AIC.

    Examples:
        >>> import jax.numpy as jnp, jaxpen as jp
        >>> robust = jp.Family("pseudo-huber", lambda y, eta: jnp.sqrt(1 + (y - eta) ** 2) - 1)
        >>> jp.fit([0, 1, 2, 3, 4], [0, 1, 99, 3, 4], lam=0, family=robust).coef.round(6)
        array([1.])
    """

    name: str
    loss: Callable[[Array, Array], Array] = dataclasses.field(repr=False)
    mean: Callable[[Array], Array] = dataclasses.field(default=identity, repr=False)
    link: Callable[[Array], Array] = dataclasses.field(default=identity, repr=False)
    allows: Callable[[Any], Any] = dataclasses.field(default=is_finite, repr=False)
    wording: str = dataclasses.field(default="finite", repr=False)
    has_unit_dispersion: bool = dataclasses.field(default=False, repr=False)

    @property
    def has_log_link(self) -> bool:
        return self.link is jnp.log

    def slope(self, y: Array, eta: Array) -> Array:
        return _elementwise_derivative(lambda eta: self.loss(y, eta), eta)

    def curvature(self, y: Array, eta: Array) -> Array:
        return _elementwise_derivative(lambda eta: self.slope(y, eta), eta)


def _elementwise_derivative(function: Callable[[Array], Array], point: Array) -> Array:
    derivative: Array = jax.jvp(function, (point,), (jnp.ones_like(point),))[1]
    return derivative


def where_weighted(weights: Array, eta: Array) -> Array:
    """A row of weight zero must not overflow, for zero times infinity is not zero."""
    limit = math.log(jnp.finfo(eta.dtype).max) / 4
    return jnp.where(weights > 0, eta, jnp.clip(eta, -limit, limit))


class _Bracket(NamedTuple):
    low: Array
    high: Array
    level: Array
    stride: Array
    """The last move's length."""


def best_level(family: Family, y: Array, weights: Array, offset: Array) -> Array:
    """The constant which, added to `offset`, has the least weighted loss."""

    def newton_step(level: Array, y: Array, weights: Array, offset: Array) -> Array:
        eta = where_weighted(weights, offset + level)
        curvature = jnp.sum(weights * family.curvature(y, eta))
        slope = jnp.sum(weights * family.slope(y, eta))
        return -slope / jnp.maximum(curvature, jnp.finfo(y.dtype).tiny ** 0.25)

    fixed_y, fixed_weights, fixed_offset = fixed = lax.stop_gradient((y, weights, offset))

    def narrow(state: _Bracket) -> _Bracket:
        """Newton's step while it keeps shrinking, and otherwise a doubled stride or a bisection."""
        step = jnp.nan_to_num(
            newton_step(state.level, *fixed), nan=-jnp.sign(state.level) * jnp.inf
        )
        low = jnp.where(step > 0, state.level, state.low)
        high = jnp.where(step < 0, state.level, state.high)
        cautious = jnp.where(
            jnp.isfinite(low + high),
            (low + high) / 2,
            state.level + 2 * jnp.sign(step) * state.stride,
        )
        level = jnp.where(jnp.abs(step) <= state.stride / 2, state.level + step, cautious)
        return _Bracket(low, high, level, jnp.abs(level - state.level))

    def unfinished(state: _Bracket) -> Array:
        return state.stride > jnp.finfo(y.dtype).eps ** 0.5 * (1 + jnp.abs(state.level))

    level = family.link(jnp.sum(fixed_weights * fixed_y)) - jnp.sum(fixed_weights * fixed_offset)
    far = jnp.full_like(level, jnp.inf)
    level = while_loop(unfinished, narrow, _Bracket(-far, far, level, 2 + jnp.abs(level))).level
    for _ in range(2):  # These last steps carry the first three derivatives.
        level += newton_step(level, y, weights, offset)
    return level
