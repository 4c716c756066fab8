"""Solve a few lambdas on a working set, then test them against all columns in one product."""

import functools
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxpen.generalized import Generalized, StandardForm
from jaxpen.matrices.matrix import Matrix
from jaxpen.numerics.batching import over_lanes
from jaxpen.numerics.control_flow import cond, while_loop
from jaxpen.penalties.elastic_net import ElasticNet
from jaxpen.solvers.active_set import ActiveSet
from jaxpen.solvers.blocks import solve_block
from jaxpen.solvers.progress import Progress
from jaxpen.solvers.working_set import TILE, WorkingSet, admit, take

_BLOCK = 8
_MARGIN = 0.3  # A column is wanted once its correlation is within this fraction of its threshold.


class _State(NamedTuple):
    progress: Progress
    held: WorkingSet
    regret: Array
    lam: Array
    """The one that `progress.start` belongs to."""
    trend: Array
    pressure: Array
    """(p,), the highest that each column came under in the last block."""
    noise: Array
    span: Array
    """How many lambdas to attempt at once."""


def solve_screened(
    problem: StandardForm, progress: Progress, size: int, most_free: int | None
) -> Progress:
    """Use `size` slots until every lambda is solved, or the support outgrows `most_free`.

    Without that limit, only an elastic net can outgrow them.
    """
    n_lams, p = progress.coef.shape
    block = min(_lams_for_each_pass(problem.design.X, size), n_lams)
    limit = most_free or jnp.where(problem.penalty.l2.any(), size - TILE // 2, p)

    def unfinished(state: _State) -> Array:
        return state.progress.pending.any() & (state.progress.n_free(problem.penalty) <= limit)

    def next_block(state: _State) -> _State:
        progress, start = state.progress, state.progress.start
        # Rows past the span or the path's end repeat the last lambda, which costs no steps.
        index, to_record = progress.next_block(block, state.span)
        lams = progress.lams[index]

        noise = state.noise
        priority = _priority(problem.penalty.times(lams[0]), start, state.pressure)
        held = admit(problem, state.held, start, priority, state.pressure > noise / 2)
        restricted = held.restrict(problem)
        budgets = jnp.where(index == to_record, progress.steps_left(index), 0).astype(int)
        coef = take(start, held.columns)
        active = ActiveSet(held.tableau, state.regret, state.lam, coef, state.trend)
        active, (coefs, steps, is_unbounded) = solve_block(restricted, lams, active, budgets)

        correlations = problem.design.correlate(restricted.residual(coefs))
        outside = _pressure_outside(problem.penalty, lams, start, correlations, held.columns)
        inside = restricted.penalty.times(lams).pressure(
            coefs, correlations.at[:, held.columns].get(mode="clip")
        )
        worst_outside = outside.max(axis=1)
        new_noise = _noise(restricted, coefs)
        solved = worst_outside <= jnp.maximum(noise, new_noise)
        solved |= is_unbounded
        excess = jnp.maximum(worst_outside, inside.max(axis=1, initial=0))

        outcome = (excess, jnp.maximum(steps, ~solved), solved, is_unbounded)
        progress = progress.record_block(to_record, held.columns, coefs, *outcome)
        pressure = functools.reduce(jnp.maximum, outside)
        return _State(
            progress=progress.resume_from(start.at[held.columns].set(active.coef, mode="drop")),
            held=held._replace(tableau=active.tableau),
            regret=active.regret,
            lam=active.lam,
            trend=active.trend,
            pressure=pressure.at[held.columns].set(inside[-1], mode="drop"),
            noise=_noise(restricted, active.coef),
            span=jnp.where(solved.all(), jnp.minimum(2 * state.span, block), (state.span + 1) // 2),
        )

    lam = progress.lams[progress.next_index]
    outside, correlation = _at_start(problem, progress.start)
    held = WorkingSet.empty(p, size, lam, outside)
    pressure = problem.penalty.times(lam).pressure(progress.start, correlation)
    start = _State(
        progress=progress,
        held=held,
        regret=jnp.zeros((), int),
        lam=lam,
        trend=jnp.zeros(size, lam.dtype),
        pressure=pressure,
        noise=problem.noise(progress.start),
        span=jnp.full((), min(_BLOCK, block), int),
    )
    return while_loop(unfinished, next_block, start).progress


def _lams_for_each_pass(X: Matrix, size: int) -> int:
    """A product with many vectors costs little more than one, but a failed block is redone."""
    if size > 512 and X.n_stored <= 16 * size**2:
        return _BLOCK // 2
    return _BLOCK if X.shape[1] > 1000 else 2 * _BLOCK


def _noise(problem: StandardForm, coef: Array) -> Array:
    if isinstance(problem, Generalized):
        problem = problem.calmed(problem.design.combine(coef))
    return problem.noise(coef).max()


def _at_start(problem: StandardForm, coef: Array) -> tuple[Array, Array]:
    """The fitted values and the correlations. From zero, least squares needs no pass over X."""

    def measure() -> tuple[Array, Array]:
        return problem.design.combine(coef), problem.correlation(coef)

    if isinstance(problem, Generalized):
        return measure()
    at_zero = (jnp.zeros_like(problem.target), problem.moment)
    measured: tuple[Array, Array] = cond(over_lanes(coef.any()), measure, lambda: at_zero)
    return measured


def _pressure_outside(
    penalty: ElasticNet, lams: Array, coef: Array, correlations: Array, inside: Array
) -> Array:
    """`pressure` for a block, with little work for each lambda since `coef` is the same in all."""
    left, right = (slope + penalty.l2 * coef for slope in penalty.slopes(coef))
    left = left.at[inside].set(-jnp.inf, mode="drop")
    right = right.at[inside].set(jnp.inf, mode="drop")
    lams = jnp.maximum(lams, jnp.finfo(lams.dtype).tiny)[:, None]  # Avoids 0 * inf.
    return jnp.maximum(lams * left - correlations, correlations - lams * right)


def _priority(penalty: ElasticNet, coef: Array, pressure: Array) -> Array:
    """Positive for the columns that are likely to move soon, and highest on the support."""
    is_held = ~penalty.is_free(coef) | (coef == 0)
    return jnp.where(is_held, pressure + _MARGIN * penalty.l1, 2 + pressure)
