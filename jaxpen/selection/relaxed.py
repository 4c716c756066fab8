"""The relaxed lasso: a blend of a penalized fit with the unpenalized fit on its support."""

import dataclasses

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxpen.derivative import solution
from jaxpen.least_squares import balance
from jaxpen.numerics.batching import over_lanes
from jaxpen.numerics.compiling import compiled
from jaxpen.numerics.control_flow import cond
from jaxpen.numerics.pytrees import is_traced, select
from jaxpen.numerics.rounding import epsilon, largest
from jaxpen.problem import Problem
from jaxpen.solvers.choose import LASSO, Plan
from jaxpen.solvers.controls import Controls
from jaxpen.solvers.driver import Solution
from jaxpen.solvers.krylov import generic_values
from jaxpen.solvers.support import solve_on_support

_UNPENALIZED = dataclasses.replace(LASSO, may_be_unpenalized=True)


def unpenalize(plan: Plan, problem: Problem, penalized: Solution, controls: Controls) -> Solution:
    """Refit at each lambda without the penalty, and without the columns that it left at zero.

    If the support's columns are linearly dependent, the refit has the minimum norm.
    """
    controls = Controls(None, controls.tol, controls.max_iter)

    def refit(coef: Array) -> Solution:
        lower = -jnp.inf if problem.lower is None else problem.lower
        upper = jnp.inf if problem.upper is None else problem.upper
        restricted = dataclasses.replace(
            problem, lower=jnp.where(coef == 0, 0, lower), upper=jnp.where(coef == 0, 0, upper)
        )
        return solution(LASSO, restricted, jnp.zeros((), coef.dtype), controls._replace(init=coef))

    refits = (jax.vmap(refit) if penalized.coef.ndim > 1 else refit)(penalized.coef)
    if not plan.may_have_l2:  # The solvers keep a lasso's support independent.
        return refits
    is_dependent, any_dependent = _find_dependent_supports(problem, penalized.coef != 0)
    if not is_traced(any_dependent) and not any_dependent:
        return refits
    return _refit_minimum_norm(problem, controls, penalized.coef, refits, is_dependent)


@compiled()
def _find_dependent_supports(problem: Problem, is_selected: Array) -> tuple[Array, Array]:
    """Columns are independent if a generic vector can be recovered from its Gram product."""
    design, _, _ = balance(*lax.stop_gradient((problem, problem.shares)))
    supports = is_selected.reshape(-1, design.shape[1]) & design.is_present
    is_too_large = supports.sum(axis=-1) > jnp.count_nonzero(design.root_weights)
    supports &= ~is_too_large[:, None]
    probes = supports * generic_values(design.scale.shape, design.scale.dtype)
    products = supports * design.correlate(design.combine(probes))
    # The ridge term damps only the null space, which Cholesky could miss by rounding.
    damping = jnp.full_like(probes, epsilon(probes) ** 0.75)
    errors = largest(solve_on_support(LASSO, design, damping, supports, products) - probes)
    is_dependent = is_too_large | ~(errors < epsilon(probes) ** 0.25)
    return is_dependent, over_lanes(is_dependent.any())


@compiled()
def _refit_minimum_norm(
    problem: Problem, controls: Controls, coef: Array, refits: Solution, is_dependent: Array
) -> Solution:
    """Replace the `refits` whose support is dependent. Each one takes a QR factorization."""

    def refit_one(row: tuple[Array, Solution, Array]) -> Solution:
        coef, refit, is_dependent = row
        factor = jnp.where(lax.stop_gradient(coef) == 0, jnp.inf, jnp.ones_like(coef))
        restricted = dataclasses.replace(problem, penalty_factor=factor)
        lam, start = jnp.zeros((), coef.dtype), controls._replace(init=refit.coef)
        return cond(
            over_lanes(is_dependent),
            lambda: solution(_UNPENALIZED, restricted, lam, start),
            lambda: refit,
        )

    if coef.ndim == 1:
        return refit_one((coef, refits, is_dependent[0]))
    solutions: Solution = lax.map(refit_one, (coef, refits, is_dependent))
    return solutions


@compiled()
def blend(penalized: Solution, unpenalized: Solution, gamma: Array) -> Solution:
    def mix(name: str) -> Array:
        mixed: Array = gamma * getattr(penalized, name) + (1 - gamma) * getattr(unpenalized, name)
        return mixed

    relaxed = Solution(
        level=mix("level"),
        intercept=mix("intercept"),
        coef=mix("coef"),
        gap=jnp.maximum(penalized.gap, unpenalized.gap),
        converged=penalized.converged & unpenalized.converged,
        status=jnp.maximum(penalized.status, unpenalized.status),
        n_iter=penalized.n_iter + unpenalized.n_iter,
        history=penalized.history,
    )
    return select(gamma == 1, penalized, relaxed)
