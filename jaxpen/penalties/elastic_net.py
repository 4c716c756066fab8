"""The elastic net with bounds: `l1 |b| + l2 b² / 2` for each b in `[lower, upper]`.

A "correlation" is minus the gradient of the loss: the force that the penalty has to balance.
"""

import dataclasses

import jax
import jax.numpy as jnp
from jax import Array

from jaxpen.numerics.pytrees import pytree
from jaxpen.numerics.rounding import largest, positive_or_one


def soft_threshold(z: Array, threshold: Array) -> Array:
    return z - jnp.clip(z, -threshold, threshold)


def shrink(z: Array, l1: Array, l2: Array) -> Array:
    """The b that minimizes `(b - z)² / 2 + l1 |b| + l2 b² / 2`."""
    return soft_threshold(z, l1) / (1 + l2)


@pytree
class ElasticNet:
    l1: Array
    l2: Array
    lower: Array
    upper: Array

    def times(self, lam: Array) -> ElasticNet:
        """The penalty at strength `lam`, with a leading axis if `lam` has one."""
        return dataclasses.replace(self, l1=lam[..., None] * self.l1, l2=lam[..., None] * self.l2)

    def take(self, index: Array) -> ElasticNet:
        """The penalty on the chosen columns. An index past the end is pinned at zero."""
        return jax.tree.map(lambda leaf: leaf.at[index].get(mode="fill", fill_value=0), self)

    @property
    def is_absent(self) -> Array:
        return (self.l1 == 0) & (self.l2 == 0)

    def vanishes_at(self, lams: Array) -> Array:
        """The lambdas at which no column is penalized."""
        return (lams == 0) | self.is_absent.all()

    @property
    def is_pinned(self) -> Array:
        return self.lower == self.upper

    @property
    def rest(self) -> Array:
        """The feasible point nearest to zero."""
        return self.clip(jnp.zeros_like(self.lower))

    def clip(self, coef: Array) -> Array:
        return jnp.clip(coef, self.lower, self.upper)

    def value(self, coef: Array) -> Array:
        magnitude = jnp.sign(coef) * coef  # Unlike `abs`, this has slope 0 at 0.
        return jnp.sum(self.l1 * magnitude + self.l2 / 2 * coef**2, axis=-1)

    def change(self, before: Array, after: Array) -> Array:
        """Each column's rise in value, free of the cancellation in a difference of values."""
        l1_change = self.l1 * (jnp.abs(after) - jnp.abs(before))
        return l1_change + self.l2 / 2 * (after - before) * (after + before)

    def gain(self, before: Array, after: Array, correlation: Array) -> Array:
        """The objective's fall, given the mean of a quadratic loss's correlations at both ends."""
        return jnp.sum(correlation * (after - before) - self.change(before, after), axis=-1)

    def prox(self, point: Array, step: Array | float) -> Array:
        return self.clip(shrink(point, step * self.l1, step * self.l2))

    def is_free(self, coef: Array) -> Array:
        """Where the penalty is smooth at `coef`: the support."""
        return ((coef != 0) | (self.l1 == 0)) & (self.lower < coef) & (coef < self.upper)

    def slopes(self, coef: Array) -> tuple[Array, Array]:
        """The left and right derivatives of the L1 term and the bounds."""
        left = jnp.where(coef > 0, self.l1, -self.l1)
        right = jnp.where(coef < 0, -self.l1, self.l1)
        return (
            jnp.where(coef > self.lower, left, -jnp.inf),
            jnp.where(coef < self.upper, right, jnp.inf),
        )

    def piece(self, side: Array) -> tuple[Array, Array]:
        """The ends of the interval on one side of zero where the penalty is smooth."""
        has_kink = self.l1 > 0
        return (
            jnp.where(has_kink & (side > 0), jnp.maximum(self.lower, 0), self.lower),
            jnp.where(has_kink & (side < 0), jnp.minimum(self.upper, 0), self.upper),
        )

    def slide(self, coef: Array, stride: Array) -> Array:
        """Move the support by `stride`, but not past zero or a bound."""
        moved = jnp.clip(coef + stride, *self.piece(jnp.sign(coef)))
        return jnp.where(self.is_free(coef), moved, coef)

    def pressure(self, coef: Array, correlation: Array) -> Array:
        """How far each column is past the point where it would move. Negative if it is held."""
        left, right = self.slopes(coef)
        force = correlation - self.l2 * coef
        return jnp.maximum(left - force, force - right)

    def excess(self, coef: Array, correlation: Array) -> Array:
        """The largest force that the penalty leaves unbalanced."""
        return jnp.max(self.pressure(coef, correlation), axis=-1, initial=0)

    def violation(self, coef: Array, correlation: Array) -> Array:
        """Like `excess`, but continuous: it forgives a coefficient that is almost at a kink."""
        return largest((1 + self.l2) * (self.prox(coef + correlation, 1.0) - coef))

    def dual_domain(self) -> tuple[Array, Array]:
        """The interval of correlations for which the conjugate is finite."""
        is_linear = self.l2 == 0
        return (
            jnp.where(is_linear & (self.lower == -jnp.inf), -self.l1, -jnp.inf),
            jnp.where(is_linear & (self.upper == jnp.inf), self.l1, jnp.inf),
        )

    def best_response(self, correlation: Array) -> Array:
        """The b that maximizes `correlation * b - penalty(b)`."""
        excess = soft_threshold(correlation, self.l1)
        runs_off = (self.l2 == 0) & (excess != 0)
        return self.clip(excess * jnp.where(runs_off, jnp.inf, 1 / positive_or_one(self.l2)))
