"""`lam_max` and the default lambdas. Both are differentiable."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxpen.derivative import solution
from jaxpen.designs.centred import Centred
from jaxpen.inputs.solving import ScaledRatio
from jaxpen.least_squares import balance, normalize
from jaxpen.numerics.batching import over_lanes
from jaxpen.numerics.compiling import compiled
from jaxpen.numerics.control_flow import cond
from jaxpen.numerics.order_statistics import find_spanning_scale
from jaxpen.numerics.products import dot
from jaxpen.numerics.rounding import epsilon, positive_or_one
from jaxpen.problem import Problem
from jaxpen.responses import first_response, for_each_response, shares_rows
from jaxpen.solvers.affordable import may_factorize
from jaxpen.solvers.choose import LASSO, Plan
from jaxpen.solvers.controls import Controls
from jaxpen.solvers.krylov import outer_eigenvalues

_BEYOND_SPECTRUM = 100.0
"""How far the ridge grid reaches past the largest and the smallest eigenvalue."""
_MAX_PRIOR_RATIO = 1000.0
_TALL_SCALE_TOLERANCE = 8
_WIDE_SCALE_TOLERANCE = 2
"""Column scales that differ by less than twice these factors leave the lasso grid unchanged."""


def lam_max(plan: Plan, problem: Problem) -> Array:
    """The smallest lam at which no penalized coefficient moves from zero."""
    if plan.n_unpenalized == 0:
        return _entry_point(problem, None)
    pinned = _pin_penalized(problem)
    null = solution(LASSO, pinned, pinned.rho, Controls())
    return _entry_point(problem, (null.level, null.coef))


@compiled()
def _pin_penalized(problem: Problem) -> Problem:
    penalty = problem.penalty()
    return dataclasses.replace(
        problem,
        rho=jnp.ones_like(problem.rho),
        lower=jnp.where(penalty.is_absent, penalty.lower, penalty.rest),
        upper=jnp.where(penalty.is_absent, penalty.upper, penalty.rest),
    )


@compiled()
def _entry_point(problem: Problem, null: tuple[Array, Array] | None) -> Array:
    penalty = problem.penalty()
    if null is None:
        coef = penalty.rest
        level = problem.best_level(coef if problem.is_bounded else None)
    else:
        level, coef = null
    correlation = -jax.grad(problem.loss, argnums=1)(level, coef)
    force = jnp.maximum(
        jnp.where(coef < penalty.upper, correlation, 0),
        jnp.where(coef > penalty.lower, -correlation, 0),
    )
    resistance = penalty.l1 + penalty.l2 * jnp.abs(coef)
    highest = jnp.max(jnp.where(resistance > 0, force / positive_or_one(resistance), 0))
    # Rounding must not let a coefficient in at `lam_max` itself.
    highest *= 1 + 8 * epsilon(highest)
    return jnp.where(problem.rho == 0, jnp.inf, highest)


def grid_for_all(
    plan: Plan, problem: Problem, n_lams: int, min_ratio: Array | ScaledRatio | None
) -> Array:
    """The default lambdas: (T, K), or (K,) if the responses have no say in them."""

    def one_grid(problem: Problem) -> Array:
        return _grid(plan.may_be_ridge, n_lams, problem, lam_max(plan, problem), min_ratio)

    ignores_y = problem.is_gaussian and problem.settings.convention != "glmnet"
    if not plan.may_be_sparse and ignores_y and shares_rows(problem):
        return one_grid(first_response(problem))
    return for_each_response(one_grid, problem)


@compiled(0, 1)
def _grid(
    may_be_ridge: bool,
    n_lams: int,
    problem: Problem,
    top: Array,
    min_ratio: Array | ScaledRatio | None,
) -> Array:
    ratio: Any = min_ratio
    if min_ratio is None or isinstance(min_ratio, ScaledRatio):
        is_wide = jnp.count_nonzero(problem.shares) < problem.X.shape[1]
        ratio = jnp.where(is_wide, 1e-2, 1e-4) if min_ratio is None else min_ratio.value
        ratio = (ratio * _compute_extension(problem, is_wide)).astype(top.dtype)
    if may_be_ridge:
        is_ridge = problem.rho == 0
        high, low = _spectrum_ends(problem, is_ridge)
        top = jnp.where(is_ridge, high * _BEYOND_SPECTRUM * _spectrum_total(problem), top)
        if min_ratio is None:
            ratio = jnp.where(is_ridge, low / high / _BEYOND_SPECTRUM**2, ratio)
    top = jnp.where(jnp.isfinite(top), positive_or_one(top), 1)
    return top * ratio ** jnp.linspace(0, 1, n_lams, dtype=top.dtype)


def _compute_extension(problem: Problem, is_wide: Array) -> Array:
    """Return the factor, at most 1, by which unequal column scales lower the end of the grid.

    A column enters at a lambda proportional to its scale: its length over its L1 weight. So the
    factor is the smallest scale that matters over the scale of the first column to enter. It is
    rounded to a power of two, so that it has no derivative.
    """
    problem = lax.stop_gradient(problem)
    design, length, variance = balance(problem, problem.shares)
    penalty = problem.penalty(variance)
    can_enter = design.is_present & (penalty.l1 > 0) & ~penalty.is_pinned
    scales = can_enter * length / positive_or_one(penalty.l1)
    tolerance = jnp.where(is_wide, _WIDE_SCALE_TOLERANCE, _TALL_SCALE_TOLERANCE)

    def compare_scales() -> Array:
        residual = problem.residual(problem.best_level(), jnp.zeros_like(scales))
        correlation = jnp.abs(design.correlate(design.root_weights * residual))
        leading = scales[jnp.argmax(correlation * scales)]
        ratio = find_spanning_scale(scales, problem.shares) / positive_or_one(leading)
        return 2 ** jnp.minimum(jnp.ceil(jnp.log2(tolerance * positive_or_one(ratio))), 0)

    is_uneven = scales.max() > 2 * tolerance * jnp.min(scales, where=can_enter, initial=jnp.inf)
    return cond(over_lanes(is_uneven), compare_scales, lambda: jnp.ones((), scales.dtype))


def _spectrum_total(problem: Problem) -> Array:
    """The sum of the eigenvalues of the loss's Hessian, in units of the ridge term."""
    mean, variance = problem.X.moments(problem.shares)
    mean_square = variance if problem.settings.fit_intercept else variance + mean**2
    l2 = problem.penalty(variance).l2
    total = jnp.sum(jnp.where(l2 > 0, mean_square / positive_or_one(l2), 0))
    return total if problem.is_gaussian else total * problem.null_fit().curvature


def _spectrum_ends(problem: Problem, is_needed: Array) -> tuple[Array, Array]:
    """The largest and smallest eigenvalue above zero, as shares of their sum.

    They are rounded to a power of two, so they have no derivative and rounding cannot move them.
    """
    settings = dataclasses.replace(problem.settings, convention="jaxpen")
    problem = lax.stop_gradient(dataclasses.replace(problem, settings=settings))

    def measure() -> Array:
        normalized, _ = normalize(problem)
        l2 = normalized.penalty.l2
        prior = (l2 > 0) / positive_or_one(l2)
        # The rounding errors of a dominant column would hide the small eigenvalues. Capping its
        # scale gives a lower bound on those, and the trace that the cap removes bounds the largest.
        prior *= normalized.design.is_present
        capped = jnp.minimum(prior, _MAX_PRIOR_RATIO * find_spanning_scale(prior, problem.shares))
        kept = positive_or_one(capped.sum()) / positive_or_one(prior.sum())
        shares = _eigenvalue_shares(normalized.design, capped)
        high = positive_or_one(shares.max())
        low = kept * jnp.min(shares, where=shares > 64 * epsilon(shares) * high, initial=1)
        high = kept * high + (1 - kept)
        return 2 ** jnp.round(jnp.log2(jnp.stack([high, low])))

    high, low = cond(over_lanes(is_needed), measure, lambda: jnp.ones(2, problem.y.dtype))
    return high, low


def _eigenvalue_shares(design: Centred, prior: Array) -> Array:
    """All of them, or for X that is too large to factorize, estimates of the outermost."""
    n, p = design.shape
    if not may_factorize(design.X):
        total = dot(prior, design.squared_lengths())
        return outer_eigenvalues(design, prior / positive_or_one(total))
    matrix = (
        design.kernel(prior)
        if p > n
        else design.gram() * jnp.sqrt(prior) * jnp.sqrt(prior)[:, None]
    )
    shares: Array = jnp.linalg.eigvalsh(matrix / positive_or_one(jnp.trace(matrix)))
    return shares
