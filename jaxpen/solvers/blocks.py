"""Solve a few lambdas in turn, on the columns of a working set."""

import dataclasses
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxpen.generalized import Generalized, StandardForm
from jaxpen.least_squares import LeastSquares
from jaxpen.numerics.batching import over_lanes
from jaxpen.numerics.control_flow import cond, scan
from jaxpen.solvers import active_set, newton
from jaxpen.solvers.active_set import ActiveSet
from jaxpen.solvers.families import PIVOTING, restart_if
from jaxpen.solvers.newton import Newton
from jaxpen.solvers.spectral import Point, descend_spectrally

_PROXIMAL_BUDGET = 30


class Block(NamedTuple):
    """One row for each lambda."""

    coef: Array
    steps: Array
    is_unbounded: Array | bool = False


def solve_block(
    problem: StandardForm, lams: Array, active: ActiveSet, budgets: Array
) -> tuple[ActiveSet, Block]:
    if isinstance(problem, Generalized):
        return _by_newton(problem, lams, active, budgets)
    coef, first_steps = _warm_up(problem, lams[0], active, budgets[0])

    def next_lam(active: ActiveSet, task: tuple[Array, Array]) -> tuple[ActiveSet, Block]:
        lam, budget = task
        active, _, steps = active_set.finish(problem, lam, active, budget)
        return active, Block(active.coef, steps)

    tasks = (lams, budgets.at[0].add(-first_steps))
    active, block = scan(next_lam, active._replace(coef=coef), tasks)
    return active, block._replace(steps=block.steps.at[0].add(first_steps))


def _warm_up(
    problem: LeastSquares, lam: Array, active: ActiveSet, max_steps: Array
) -> tuple[Array, Array]:
    """Proximal steps find a first support. After that the tableau is the better start."""
    is_cold = ~active.tableau.swept.any()
    budget = jnp.where(is_cold, jnp.minimum(max_steps, _PROXIMAL_BUDGET), 0)

    def descend() -> tuple[Array, Array]:
        start = Point(active.coef, problem.correlation(active.coef))
        end, steps = descend_spectrally(problem, lam, start, budget)
        return end.coef, steps

    coef, steps = cond(over_lanes(is_cold), descend, lambda: (active.coef, 0 * budget))
    return coef, steps


def _by_newton(
    problem: Generalized, lams: Array, active: ActiveSet, budgets: Array
) -> tuple[ActiveSet, Block]:
    """The curvature starts afresh for the new columns. Of the tableau, only `side` counts."""

    def next_lam(state: Newton, task: tuple[Array, Array]) -> tuple[Newton, Block]:
        lam, budget = task
        state, _, steps, is_unbounded = newton.finish(problem, PIVOTING, lam, state, budget)
        return restart_if(is_unbounded, state, problem), Block(state.coef, steps, is_unbounded)

    state = newton.begin(problem, PIVOTING, active.lam, active.coef)._replace(trend=active.trend)
    state, block = scan(next_lam, state, (lams, budgets))
    side, blank = state.curvature.inner_state.tableau.side, jnp.zeros_like(active.tableau.base)
    tableau = dataclasses.replace(active.tableau, side=side, base=blank)
    return ActiveSet(tableau, active.regret, state.lam, state.coef, state.trend), block
