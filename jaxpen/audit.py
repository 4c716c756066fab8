"""Judge a proposed solution from the data alone."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxpen.certificate import Certificate, allowance, certify, default_tol
from jaxpen.generalized import standard_form
from jaxpen.least_squares import balance
from jaxpen.numerics.batching import over_lanes
from jaxpen.numerics.compiling import compiled
from jaxpen.numerics.products import dot
from jaxpen.numerics.pytrees import is_traced
from jaxpen.numerics.rounding import epsilon
from jaxpen.problem import Problem
from jaxpen.results.reports import Check, Objective
from jaxpen.solvers import krylov
from jaxpen.solvers.affordable import may_factorize, may_write_out
from jaxpen.solvers.min_norm import rank


@compiled()
def evaluate(problem: Problem, intercept: Array, coef: Array, lam: Array) -> Objective:
    multiplier = problem.multipliers().total
    loss = multiplier * problem.loss(problem.level(intercept, coef), coef)
    penalty = multiplier * problem.penalty().times(lam).value(coef)
    if problem.penalty_factor is not None:
        uses_excluded = jnp.any((problem.penalty_factor == jnp.inf) & (coef != 0))
        penalty = jnp.where(uses_excluded, jnp.inf, penalty)
    return Objective(loss, penalty, loss + penalty)


class _Ties(NamedTuple):
    """The columns that can move at no first-order cost and have no ridge term to stop them."""

    mask: Array
    most: Array
    """Their count, in the lane that has most."""


def audit(problem: Problem, intercept: Array, coef: Array, lam: Array, tol: Array | None) -> Check:
    n, p = problem.X.shape
    findings, ties = _examine(problem, intercept, coef, lam, tol)
    most = min(n, p)
    if not is_traced(ties.most):
        most = min(most, max(2 ** int(ties.most).bit_length(), 64))
    return Check(**findings, unique=_are_independent(most, problem, ties.mask))


@compiled()
def _examine(
    problem: Problem, intercept: Array, coef: Array, lam: Array, tol: Array | None
) -> tuple[dict[str, Array], _Ties]:
    value = evaluate(problem, intercept, coef, lam)
    intercept_gradient = jax.grad(lambda b0: evaluate(problem, b0, coef, lam).total)(intercept)
    mean_residual = dot(problem.residual(problem.level(intercept, coef), coef), problem.shares)

    # The coefficients are judged beside the best intercept for them, and the intercept apart.
    normalized, units = standard_form(problem)
    p = len(coef)
    point = units.to_solver(coef)
    if not problem.is_gaussian:
        rise = problem.best_level(coef) - units.response_mean + dot(coef, units.column_mean[:p])
        point = point.at[p].set(rise / units.response_length)
    penalty = normalized.penalty.times(lam)
    correlation = normalized.correlation(point)
    kkt, rounding = penalty.violation(point, correlation), allowance(normalized, point)
    miss = _intercept_miss(problem, intercept, coef, intercept_gradient, rounding)

    is_feasible = jnp.all((units.lower[:p] <= coef) & (coef <= units.upper[:p]))
    gap, floor = certify(normalized, lam, point, correlation)
    gap = jnp.where(is_feasible, gap + miss**2, jnp.inf)
    ok = Certificate(gap, floor).meets(tol) & (miss == 0)
    if tol is None:
        ok &= kkt <= jnp.maximum(10 * default_tol(kkt), rounding)

    is_tied = (penalty.pressure(point, correlation) >= -rounding - 2 * kkt) & (penalty.l2 == 0)
    # Every minimizer has the same L1 norm, so where one has none, they all have none.
    is_tied &= (penalty.l1 == 0) | jnp.any(penalty.l1 * point != 0)
    is_idle = ~normalized.design.is_present & penalty.is_absent
    is_tied = is_tied[:p] | (is_idle[:p] & ~problem.penalty().is_pinned)
    findings = {
        "ok": ok,
        "intercept_gradient": intercept_gradient,
        "residual_sum": len(problem.y) * mean_residual,
        "kkt": kkt,
        "gap": gap,
        "loss": value.loss,
        "penalty": value.penalty,
    }
    return findings, _Ties(is_tied, over_lanes(is_tied.sum()))


def _intercept_miss(
    problem: Problem, intercept: Array, coef: Array, gradient: Array, rounding: Array
) -> Array:
    """How far the intercept is from the best one, in the response's spreads. Zero for rounding."""
    if not problem.settings.fit_intercept:
        return jnp.where(intercept == 0, jnp.zeros_like(rounding), jnp.inf)
    null = problem.null_fit()
    miss = jnp.abs(gradient) / (problem.multipliers().total * null.curvature * null.spread)
    # The intercept is a difference of large terms when the columns have large means.
    magnitude = jnp.abs(intercept) + dot(jnp.abs(coef), jnp.abs(problem.x_origin))
    rounding += 4 * epsilon(coef) * magnitude / null.spread
    return jnp.where(miss <= jnp.maximum(rounding, default_tol(miss) / 10), 0, miss)


@compiled(0)
def _are_independent(most: int, problem: Problem, chosen: Array) -> Array:
    design, _, _ = balance(problem, problem.shares)
    if not (may_factorize(problem.X) and may_write_out(problem.X, most)):
        return krylov.are_independent(design, chosen)
    (index,) = jnp.nonzero(chosen, size=most, fill_value=len(chosen))
    return rank(design.columns(index)) == chosen.sum()
