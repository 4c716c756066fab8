"""A forward error estimate for float32 fits.

The duality gap treats a gradient at the rounding floor as zero. Where the Hessian is nearly
singular, as for almost equal columns or separated classes, such a gradient can hide a large error.
"""

import dataclasses
import functools

import jax.numpy as jnp
from jax import Array

from jaxpen.generalized import Generalized, StandardForm
from jaxpen.least_squares import LeastSquares
from jaxpen.numerics.batching import in_chunks, over_lanes
from jaxpen.numerics.compiling import compiled
from jaxpen.numerics.control_flow import scan, while_loop
from jaxpen.numerics.factoring import cholesky
from jaxpen.numerics.pytrees import is_traced
from jaxpen.numerics.rounding import epsilon, largest
from jaxpen.solvers.choose import Plan
from jaxpen.solvers.krylov import generic_values
from jaxpen.solvers.support import solve_on_support

ACCURACY = 1e-3
"""The error that a converged float32 fit may have, relative to its largest coefficient."""

_MIN_EIGENVALUE = 0.03
_MIN_SIZE = 0.05  # Near `lam_max` the coefficients vanish, and the error is relative to this.


def find_imprecise_fits(
    plan: Plan, problem: StandardForm, lams: Array, coef: Array
) -> Array | None:
    """Return a mask (K,) of the fits whose error may exceed `ACCURACY`, or None if none can."""
    is_suspect, any_suspect = _find_weak_penalties(problem, lams, coef)
    if not is_traced(any_suspect) and not any_suspect:
        return None
    return _test_suspects(
        dataclasses.replace(plan, may_have_l2=True), problem, lams, coef, is_suspect
    )


@compiled()
def _find_weak_penalties(problem: StandardForm, lams: Array, coef: Array) -> tuple[Array, Array]:
    """The gap is conclusive if every column's penalty is far above the rounding floor."""
    penalty = problem.penalty.times(lams)
    size = jnp.maximum(largest(coef), _MIN_SIZE)[:, None]
    is_weak = ACCURACY * (penalty.l1 + penalty.l2 * size) < problem.noise(coef)[:, None]
    is_weak &= ~penalty.is_pinned
    if isinstance(problem, Generalized):
        is_weak = is_weak[:, :-1]  # The intercept alone is always well determined.
    is_suspect = is_weak.any(axis=-1)
    if isinstance(problem, LeastSquares) and problem.gram is not None:
        # So it is if the Gram matrix's eigenvalues are large enough to bound the error.
        shift = jnp.where(problem.design.is_present, -_MIN_EIGENVALUE, 1).astype(coef.dtype)
        is_definite = ~jnp.isnan(cholesky(problem.gram + jnp.diag(shift))[-1, -1])
        is_suspect &= ~is_definite | (problem.noise(coef) > _MIN_EIGENVALUE * ACCURACY * size[:, 0])
    return is_suspect, over_lanes(is_suspect.any())


@compiled(0)
def _test_suspects(
    plan: Plan, problem: StandardForm, lams: Array, coef: Array, is_suspect: Array
) -> Array:
    """Conditioning improves with lambda, so test from the smallest up to the first precise fit."""
    order = jnp.argsort(jnp.where(is_suspect, lams, jnp.inf))
    n, p = problem.design.shape
    test = in_chunks(functools.partial(_is_imprecise, plan), 16 * n * min(n, p))

    def test_next(state: tuple[Array, Array]) -> tuple[Array, Array]:
        count, _ = state
        has_failed = test(problem, lams[order[count]], coef[order[count]])
        return count + has_failed, has_failed & (count + 1 < is_suspect.sum())

    count, _ = while_loop(lambda state: state[1], test_next, (jnp.zeros((), int), is_suspect.any()))
    return jnp.zeros_like(is_suspect).at[order].set(jnp.arange(len(lams)) < count)


def _is_imprecise(plan: Plan, problem: StandardForm, lam: Array, coef: Array) -> Array:
    """Estimate the error by a Newton step on the support and the columns that are tied with it."""
    penalty, residual = problem.penalty.times(lam), problem.residual(coef)
    correlation = problem.design.correlate(residual)
    is_tied = penalty.pressure(coef, correlation) > -problem.noise(coef)
    is_tied = (is_tied | penalty.is_free(coef)) & ~penalty.is_pinned
    force = correlation - penalty.l2 * coef
    force = is_tied * (force - jnp.clip(force, *penalty.slopes(coef)))

    design, total, residual_size = problem.design, jnp.ones_like(lam), jnp.linalg.norm(residual)
    if isinstance(problem, Generalized):
        curvature = problem.curvature_at(design.combine(coef))
        total, residual_size = curvature.sum(), jnp.ones_like(lam)
        design = design.weighted(jnp.sqrt(curvature / total))
    l2, probe = penalty.l2 / total, is_tied * generic_values(coef.shape, coef.dtype)

    def solve(remainder: Array, is_newton_step: Array) -> tuple[Array, Array]:
        """Twice remove from the probe what the Hessian resolves, and then take the Newton step."""
        product = is_tied * (design.correlate(design.combine(remainder)) + l2 * remainder)
        perturbed = (force + epsilon(coef) / 4 * residual_size * probe) / total
        rhs = jnp.where(is_newton_step, perturbed, product)
        solution = solve_on_support(plan, design, l2[None], is_tied[None], rhs[None])[0]
        return remainder - ~is_newton_step * solution, solution

    remainder, solutions = scan(solve, probe, jnp.array([False, False, True]))
    # Exactly dependent columns only make the minimizer ambiguous. Nearly dependent ones hide it.
    length = jnp.linalg.norm(remainder)
    image = jnp.sqrt(jnp.sum(design.combine(remainder) ** 2) + jnp.sum(l2 * remainder**2))
    is_hidden = (length > 1e-3) & (image > 4 * problem.rounding * length)
    return is_hidden | ~(largest(solutions[-1]) <= ACCURACY * jnp.maximum(largest(coef), _MIN_SIZE))
