"""The Newton loop around each of the least-squares solvers."""

import dataclasses
import functools

import jax.numpy as jnp
from jax import Array

from jaxpen.generalized import Generalized
from jaxpen.least_squares import LeastSquares
from jaxpen.numerics.control_flow import while_loop
from jaxpen.numerics.pytrees import select
from jaxpen.numerics.rounding import largest, target_accuracy
from jaxpen.optimizers.identity import Optimizer
from jaxpen.solvers import active_set, newton
from jaxpen.solvers.active_set import ActiveSet
from jaxpen.solvers.descent import safe_step_size
from jaxpen.solvers.dual_newton import dual_newton
from jaxpen.solvers.iterative import iterate
from jaxpen.solvers.min_norm import shortest_fit
from jaxpen.solvers.newton import Inner, Newton
from jaxpen.solvers.progress import Progress


def _by_pivoting(
    model: LeastSquares, lam: Array, active: ActiveSet, coef: Array, max_steps: Array
) -> tuple[ActiveSet, Array, Array]:
    active, _, steps = active_set.solve(
        model, lam, active._replace(coef=coef), model.moment, max_steps
    )
    return active, active.coef, steps


def _by_dual(
    model: LeastSquares, lam: Array, _: None, coef: Array, max_steps: Array
) -> tuple[None, Array, Array]:
    return None, *dual_newton(model, lam, coef, max_steps)


def _by_iterating(
    optimizer: Optimizer | None,
    model: LeastSquares,
    lam: Array,
    _: None,
    coef: Array,
    max_steps: Array,
) -> tuple[None, Array, Array]:
    coef, end = iterate(model, optimizer, safe_step_size(model), None, lam, coef, max_steps, None)
    return None, coef, end.steps


PIVOTING = Inner(_by_pivoting, active_set.begin)
DUAL = Inner(_by_dual)


def iterating(optimizer: Optimizer | None) -> Inner:
    return Inner(functools.partial(_by_iterating, optimizer))


def solve_by_newton(inner: Inner, problem: Generalized, progress: Progress) -> Progress:
    """Solve every pending lambda on all columns."""

    def next_lam(state: tuple[Progress, Newton]) -> tuple[Progress, Newton]:
        progress, before = state
        index = progress.next_index
        lam, budget = progress.lams[index], progress.steps_left(index)
        after, correlation, steps, is_unbounded = newton.finish(problem, inner, lam, before, budget)
        excess = problem.penalty.times(lam).excess(after.coef, correlation)
        progress = progress.record(index, after.coef, excess, steps, True, is_unbounded)
        return progress, restart_if(is_unbounded, after, problem)

    start = newton.begin(problem, inner, progress.lams[progress.next_index], progress.start)
    return while_loop(lambda state: state[0].pending.any(), next_lam, (progress, start))[0]


def restart_if(is_unbounded: Array, state: Newton, problem: Generalized) -> Newton:
    """A point on its way to infinity is no start for the next lambda."""
    rest = problem.penalty.rest
    coef, trend = select(is_unbounded, (rest, jnp.zeros_like(rest)), (state.coef, state.trend))
    return state._replace(coef=coef, trend=trend, is_stale=state.is_stale | is_unbounded)


def shorten(problem: Generalized, progress: Progress, prior: Array) -> Progress:
    """Where there is no penalty, move to the least norm that keeps the linear predictor."""
    is_unpenalized = problem.penalty.vanishes_at(progress.lams)
    coef = progress.coef[jnp.argmax(is_unpenalized)]
    design = problem.design.base.weighted(jnp.sqrt(problem.weights / problem.weights.sum()))
    shortest = shortest_fit(design, design.combine(coef[:-1]), prior)
    # Rounding must not lift a coefficient off the bound that holds it.
    is_still = jnp.abs(shortest - coef[:-1]) <= target_accuracy(coef) * largest(coef)
    stays = ~design.is_present | (is_still & ~problem.penalty.is_free(coef)[:-1])
    coef = coef.at[:-1].set(jnp.where(stays, coef[:-1], shortest))
    applies = is_unpenalized & ~progress.is_unbounded & jnp.all(problem.penalty.clip(coef) == coef)
    return dataclasses.replace(
        progress,
        coef=jnp.where(applies[:, None], coef, progress.coef),
        excess=jnp.where(applies, jnp.inf, progress.excess),
    )
