"""Newton's method on the dual, for a support that is larger than n.

With a ridge term the coefficients are a function of the residual, and the dual objective is
smooth and piecewise quadratic in it. Each step solves one n x n system. Columns with a zero or
negligible ridge term get a proximal term, centered on their current value, which vanishes at the
solution.
"""

import dataclasses
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxpen.certificate import allowance
from jaxpen.designs.centred import Centred
from jaxpen.least_squares import LeastSquares
from jaxpen.numerics.control_flow import fori_loop, while_loop
from jaxpen.numerics.factoring import cholesky, cholesky_solve
from jaxpen.numerics.order_statistics import find_spanning_scale
from jaxpen.numerics.products import dot
from jaxpen.numerics.rounding import epsilon, positive_or_one
from jaxpen.penalties.elastic_net import ElasticNet
from jaxpen.solvers.progress import Progress

_MOST_STALLS = 4
_MOST_STEPS = 200


class _Iterate(NamedTuple):
    dual: Array
    """(n,), the residual once converged."""
    force: Array
    """(p,), its correlations, plus the pull of the lent ridge terms."""
    anchor: Array
    coef: Array
    violation: Array
    stalls: Array
    steps: Array


def lent_ridge(l2: Array, row_weights: Array) -> Array:
    """Return the proximal weight (p,) that raises a zero or negligible ridge term to a floor.

    The kernel weights column j by `1 / l2[j]`, so without a floor the rounding errors of one
    dominant column would swamp all others. The floor is far below the curvature that the other
    columns leave to such a column, so the proximal iteration converges in a few steps.
    """
    prior = (l2 > 0) / positive_or_one(l2)
    bulk = jnp.minimum(prior, find_spanning_scale(prior, row_weights))
    return jnp.maximum(epsilon(l2) ** 0.25 / (1 + bulk.sum()) - l2, 0)


def factor_kernel(design: Centred, column_weights: Array, skip_unused: bool = True) -> Array:
    """The Cholesky factor of `I + design @ diag(column_weights) @ design.T`."""
    kernel = design.kernel(column_weights, skip_unused)
    safe_one = 1 + epsilon(kernel) * jnp.trace(kernel)
    return cholesky(kernel + safe_one * jnp.eye(len(kernel), dtype=kernel.dtype))


class _Along(NamedTuple):
    progress: Progress
    lam: Array
    """The one that `progress.start` belongs to."""
    fall: Array
    """How far it is below the one before."""
    move: Array
    """What that did to the coefficients."""


def solve_dual(problem: LeastSquares[Centred], progress: Progress) -> Progress:
    def next_lam(state: _Along) -> _Along:
        progress, index = state.progress, state.progress.next_index
        lam, budget = progress.lams[index], progress.steps_left(index)
        fall = state.lam - lam
        is_near = (fall > 0) & (fall <= 2 * state.fall)
        stride = jnp.where(is_near, fall / state.fall, 0) * state.move
        coef, steps = dual_newton(problem, lam, progress.start, budget, stride)
        excess = problem.penalty.times(lam).excess(coef, problem.correlation(coef))
        after = progress.record(index, coef, excess, steps, done=True).resume_from(coef)
        return _Along(after, lam, fall, coef - progress.start)

    lam = progress.lams[progress.next_index]
    first = _Along(progress, lam, jnp.zeros_like(lam), jnp.zeros_like(progress.start))
    return while_loop(lambda state: state.progress.pending.any(), next_lam, first).progress


def dual_newton(
    problem: LeastSquares[Centred],
    lam: Array,
    coef: Array,
    max_steps: Array,
    stride: Array | float = 0.0,
) -> tuple[Array, Array]:
    """Start from the residual at `coef + stride`, which need not respect the bounds."""
    penalty = problem.penalty.times(lam)
    lent = lent_ridge(penalty.l2, problem.design.root_weights)
    smoothed = dataclasses.replace(penalty, l2=penalty.l2 + lent)

    def unfinished(state: _Iterate) -> Array:
        is_inexact = state.violation > problem.noise(state.coef)
        return (
            is_inexact
            & (state.stalls < _MOST_STALLS)
            & (state.steps < jnp.minimum(max_steps, _MOST_STEPS))
        )

    def take_step(state: _Iterate) -> _Iterate:
        response = smoothed.best_response(state.force)
        is_free = smoothed.is_free(response)
        factor = factor_kernel(problem.design, is_free / smoothed.l2)
        slope = problem.residual(response) - state.dual
        direction = cholesky_solve(factor, slope)
        force_direction = problem.design.correlate(direction)
        length = _line_search(smoothed, state.force, force_direction, direction, slope)
        force = state.force + length * force_direction
        coef = smoothed.best_response(force)

        violation = penalty.violation(coef, problem.correlation(coef))
        has_settled = jnp.all(smoothed.is_free(coef) == is_free)
        is_near_floor = violation <= allowance(problem, coef)
        has_stalled = (has_settled | is_near_floor) & (violation > state.violation / 2)
        anchor = jnp.where(has_settled, coef, state.anchor)
        return _Iterate(
            dual=state.dual + length * direction,
            force=force + lent * (anchor - state.anchor),
            anchor=anchor,
            coef=coef,
            violation=violation,
            stalls=jnp.where(has_stalled, state.stalls + 1 + is_near_floor * _MOST_STALLS, 0),
            steps=state.steps + 1,
        )

    dual = problem.residual(coef + stride)
    correlation = problem.design.correlate(dual)
    violation = jnp.where(jnp.any(stride), jnp.inf, penalty.violation(coef, correlation))
    zero = jnp.zeros((), int)
    start = _Iterate(dual, correlation + lent * coef, coef, coef, violation, zero, zero)
    end = while_loop(unfinished, take_step, start)
    return end.coef, end.steps


def _line_search(
    penalty: ElasticNet, force: Array, force_direction: Array, direction: Array, slope: Array
) -> Array:
    """The step in (0, 1] at which the concave dual stops rising."""
    response = penalty.best_response(force)
    initial_rise, own_curvature = dot(direction, slope), dot(direction, direction)

    def rise(length: Array | float) -> Array:
        moved = penalty.best_response(force + length * force_direction) - response
        return initial_rise - length * own_curvature - dot(force_direction, moved)

    def halve(_: int, bracket: tuple[Array, Array]) -> tuple[Array, Array]:
        low, high = bracket
        middle = jnp.sqrt(low * high)
        still_rises = rise(middle) > 0
        return jnp.where(still_rises, middle, low), jnp.where(still_rises, high, middle)

    one = jnp.ones_like(initial_rise)
    overshoots = rise(1.0) < -0.01 * initial_rise
    _, length = fori_loop(0, 30 * overshoots, halve, (epsilon(one) * one, one))
    return length
