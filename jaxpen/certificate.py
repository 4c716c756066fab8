"""The duality gap: a bound on how far a point's objective is above the minimum."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxpen.generalized import StandardForm
from jaxpen.numerics.rounding import largest

_NULL_OBJECTIVE = 0.5  # The target has length one.
LOOSEST_FLOOR = 1e-2  # Beyond this, rounding has swamped the answer and nothing is certified.


class Certificate(NamedTuple):
    gap: Array
    """Relative to the objective of the model without columns."""
    floor: Array
    """The gap that rounding alone can cause."""

    def meets(self, tol: Array | None) -> Array:
        wanted = default_tol(self.gap) if tol is None else tol
        return self.gap <= jnp.maximum(wanted, self.floor)


def default_tol(like: Array) -> float:
    return 1e-9 if like.dtype == jnp.float64 else 1e-5


def allowance(problem: StandardForm, coef: Array) -> Array:
    """The largest KKT violation that is put down to rounding."""
    return 8 * problem.noise(coef)


def certify(problem: StandardForm, lam: Array, coef: Array, correlation: Array) -> Certificate:
    """The gap at the dual point made by scaling the residual until it is feasible.

    No scaling repairs the KKT violation of an unpenalized column, and scaling away a rounding
    error would ruin the gap at a tiny `lam`. Those two are set aside, and charged for what they
    could gain within an L1 ball around `coef` that is as large as `coef` itself.
    """
    penalty = problem.penalty.times(lam)
    left, right = penalty.slopes(coef)
    ridge_slope = penalty.l2 * coef
    balanced = jnp.clip(correlation, left + ridge_slope, right + ridge_slope)
    excess = correlation - balanced
    rounding = allowance(problem, coef)
    rounding_part = jnp.clip(excess, -rounding[..., None], rounding[..., None])
    set_aside = jnp.where(penalty.is_absent, excess, rounding_part)
    dual = balanced + (excess - set_aside)

    low, high = penalty.dual_domain()
    feasible = jnp.clip(dual, low, high)
    scaling = jnp.min(jnp.where(feasible == dual, 1, feasible / dual), axis=-1)
    dual = jnp.clip(scaling[..., None] * dual, low, high)
    rival = jnp.where(dual == balanced, coef, penalty.best_response(dual))
    penalty_gap = jnp.sum(dual * (rival - coef) - penalty.change(coef, rival), axis=-1)
    loss_gap = problem.scaling_cost(scaling, coef, correlation)

    gap = (loss_gap + jnp.maximum(penalty_gap, 0)) / _NULL_OBJECTIVE
    charge = at_rounding_level(coef, largest(set_aside)).gap
    return Certificate(gap + charge, at_rounding_level(coef, rounding).floor)


def at_rounding_level(coef: Array, excess: Array) -> Certificate:
    """What `certify` comes to when `excess` is within the allowance, at a fraction of the cost."""
    gap = jnp.maximum(jnp.sum(jnp.abs(coef), axis=-1), 1) * excess / _NULL_OBJECTIVE
    return Certificate(gap, jnp.minimum(gap, LOOSEST_FLOOR))


def compute_objective(problem: StandardForm, lam: Array, coef: Array, correlation: Array) -> Array:
    return problem.loss(coef, correlation) + problem.penalty.times(lam).value(coef)


def select_start(problem: StandardForm, lam: Array, default: Array, guess: Array) -> Array:
    """Return `guess`, clipped to the bounds, if its objective is lower than that of `default`."""
    both = jnp.stack([default, problem.penalty.clip(guess)])
    correlation = problem.correlation(both)
    objective = compute_objective(problem, lam, both, correlation)
    is_accurate = allowance(problem, both[1]) < LOOSEST_FLOOR
    return jnp.where((objective[1] < objective[0]) & is_accurate, both[1], default)
