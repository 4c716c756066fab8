"""The one Newton loop for all families: a line search around any solver of least squares.

The curvature is the expensive part, so it is kept, with whatever the inner solver has made of
it, for as long as the steps converge quickly. Meanwhile it is only rescaled to what the last step
met. The gradient is always exact.
"""

import dataclasses
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxpen.certificate import allowance
from jaxpen.generalized import Generalized
from jaxpen.least_squares import LeastSquares
from jaxpen.numerics.batching import once_if, over_lanes
from jaxpen.numerics.control_flow import cond, while_loop
from jaxpen.numerics.rounding import epsilon, largest
from jaxpen.penalties.elastic_net import ElasticNet

_SAFE_MOVE = 0.1  # The curvature hardly changes while no linear predictor moves further.
_SLIGHT = 0.01  # A rise in the loss, which is one half at the start.
_MOST_STEPS = 200
_MOST_STALLS = 3


class Inner(NamedTuple):
    """A solver of least squares, which may keep a state for as long as the design stays."""

    solve: Callable[[LeastSquares, Array, Any, Array, Array], tuple[Any, Array, Array]]
    """From (model, lam, state, coef, max_steps) to (state, coef, steps)."""
    begin: Callable[[LeastSquares, Array, Array], Any] | None = None
    """From (model, lam, coef) to a state. Such a solver works on the Gram matrix."""


class Curvature(NamedTuple):
    roots: Array
    gram: Array | None
    inner_state: Any
    stiffness: Array
    """The true curvature over this one, along the last step."""


class Newton(NamedTuple):
    """What one lambda hands to the next."""

    curvature: Curvature
    is_stale: Array
    lam: Array
    coef: Array
    trend: Array


class _Iterate(NamedTuple):
    curvature: Curvature
    is_stale: Array
    coef: Array
    fitted: Array
    correlation: Array
    violation: Array
    rounding: Array
    runs_away: Array
    stalls: Array
    n_newton_steps: Array
    steps: Array


def begin(problem: Generalized, inner: Inner, lam: Array, coef: Array) -> Newton:
    fitted = problem.design.combine(coef)
    blank = jax.tree.map(
        jnp.zeros_like, jax.eval_shape(lambda: measure(problem, inner, lam, coef, fitted))
    )
    return Newton(blank, jnp.array(True), lam, coef, jnp.zeros_like(coef))


def measure(
    problem: Generalized, inner: Inner, lam: Array, coef: Array, fitted: Array
) -> Curvature:
    roots = jnp.sqrt(problem.curvature_at(fitted))
    if inner.begin is None:
        return Curvature(roots, None, None, jnp.ones_like(lam))
    gram = problem.design.weighted(roots).gram()
    model = problem.anchored(roots, gram, coef, jnp.zeros_like(coef))
    return Curvature(roots, gram, inner.begin(model, lam, coef), jnp.ones_like(lam))


def finish(
    problem: Generalized, inner: Inner, lam: Array, newton: Newton, max_steps: Array
) -> tuple[Newton, Array, Array, Array]:
    """Solve at `lam`. Also returns the correlations, the steps, and whether there is no minimum."""
    penalty = problem.penalty.times(lam)

    # A step that leaves more than this share of the error calls for a new curvature. With many
    # columns that costs as much as dozens of steps.
    slow = 0.1 if len(newton.coef) <= 256 else 0.4

    def calmed(state: _Iterate) -> Generalized:
        return dataclasses.replace(problem, rounding=state.rounding)

    def unfinished(state: _Iterate) -> Array:
        has_budget = (state.steps < max_steps) & (state.n_newton_steps < _MOST_STEPS)
        is_inexact = ~(state.violation <= calmed(state).noise(state.coef))
        return is_inexact & has_budget & ~state.runs_away & (state.stalls < _MOST_STALLS)

    def take_step(state: _Iterate) -> _Iterate:
        is_fresh = over_lanes(state.is_stale) | (inner.begin is None)
        roots, gram, inner_state, stiffness = once_if(
            is_fresh,
            lambda _: measure(problem, inner, lam, state.coef, state.fitted),
            state.curvature,
        )
        calm = calmed(state)
        if gram is None:  # Then the curvature is fresh, and its stiffness is one.
            model = calm.quadratic(roots, state.fitted)
        else:
            model = calm.anchored(roots, gram, state.coef, state.correlation / stiffness)
        inner_state, goal, steps = inner.solve(
            model, lam / stiffness, inner_state, state.coef, max_steps - state.steps
        )
        goal_fitted = problem.design.combine(goal)
        reach = problem.spread * largest((problem.weights > 0) * (goal_fitted - state.fitted))
        length = _line_search(problem, penalty, state, goal, goal_fitted, reach)
        coef, fitted = (
            jnp.where(length == 1, end, start + length * (end - start))
            for start, end in ((state.coef, goal), (state.fitted, goal_fitted))
        )

        correlation = problem.design.correlate(problem.residual_at(fitted))
        violation = penalty.violation(coef, correlation)
        expected = jnp.sum((roots * (fitted - state.fitted)) ** 2)
        stiffness = stiffness_met(calm, state, coef, correlation, expected, stiffness)
        has_stalled = (violation > state.violation / 2) & (reach < _SAFE_MOVE)
        is_near_floor = violation <= allowance(calm, coef) / 2
        is_slow, is_long = violation > slow * state.violation, reach > 3 * _SAFE_MOVE
        # When the gradient has vanished but the steps have not, the minimum is at infinity.
        is_flat = violation < jnp.maximum(epsilon(lam) ** 0.65, 8 * allowance(problem, coef))
        free_move = jnp.where(penalty.is_absent, coef - state.coef, 0)
        runs_away = once_if(
            over_lanes(is_long & is_flat),
            lambda _: is_long & is_flat & _never_rises(problem, fitted, free_move),
            jnp.array(False),
        )
        return _Iterate(
            curvature=Curvature(roots, gram, inner_state, stiffness),
            is_stale=is_long | (is_slow & ~is_near_floor),
            coef=coef,
            fitted=fitted,
            correlation=correlation,
            violation=violation,
            rounding=problem.calmed(fitted).rounding,
            runs_away=state.runs_away | runs_away,
            stalls=state.stalls + has_stalled * jnp.where(is_near_floor, _MOST_STALLS, is_fresh),
            n_newton_steps=state.n_newton_steps + 1,
            steps=state.steps + jnp.maximum(steps, 1),
        )

    # A long stride along the path's last direction could overflow, so it is not taken.
    stride = (lam - newton.lam) * newton.trend
    is_short = largest(stride) * problem.spread < 1
    guess = problem.penalty.slide(newton.coef, is_short * stride)
    fitted = problem.design.combine(guess)
    correlation = problem.design.correlate(problem.residual_at(fitted))
    zero = jnp.zeros((), int)
    start = _Iterate(
        newton.curvature,
        newton.is_stale,
        guess,
        fitted,
        correlation,
        penalty.violation(guess, correlation),
        problem.calmed(fitted).rounding,
        jnp.array(False),
        *(zero, zero, zero),
    )
    end = while_loop(unfinished, take_step, start)

    trend = jnp.where(lam < newton.lam, (end.coef - newton.coef) / (lam - newton.lam), 0)
    trend = jnp.where(lam == newton.lam, newton.trend, trend)
    return (
        Newton(end.curvature, end.is_stale, lam, end.coef, trend),
        end.correlation,
        end.steps,
        end.runs_away,
    )


def _never_rises(problem: Generalized, fitted: Array, move: Array) -> Array:
    """Whether `move` is a long one, and the loss is hardly higher far beyond it."""
    change = problem.design.combine(move)
    reach = problem.spread * largest((problem.weights > 0) * change)
    # Far enough to undo any margin that this precision can hold.
    beyond = fitted - 3 * math.log(epsilon(reach)) / jnp.maximum(reach, _SAFE_MOVE) * change
    return (reach > _SAFE_MOVE) & (problem.loss_at(beyond) <= problem.loss_at(fitted) + _SLIGHT)


def stiffness_met(
    problem: Generalized, before: Any, coef: Array, correlation: Array, expected: Array, old: Array
) -> Array:
    """The curvature along the step from `before`, over the `expected`, unless rounding hides it."""
    met = jnp.sum((coef - before.coef) * (before.correlation - correlation), axis=-1)
    is_telling = (met > 0) & (expected > 0) & (before.violation > 100 * problem.noise(coef))
    return jnp.where(is_telling, met / expected, old)


def _line_search(
    problem: Generalized,
    penalty: ElasticNet,
    state: _Iterate,
    goal: Array,
    fitted: Array,
    reach: Array,
) -> Array:
    """The first of 1, 1/2, 1/4, ... that lowers the objective or is too short to raise it."""

    def objective(length: Array | float) -> Array:
        loss = problem.loss_at(state.fitted + length * (fitted - state.fitted))
        return loss + penalty.value(state.coef + length * (goal - state.coef))

    def backtrack() -> Array:
        ceiling = objective(0.0) + epsilon(reach)

        def is_too_long(length: Array) -> Array:
            return (length * reach > _SAFE_MOVE) & ~(objective(length) <= ceiling)

        return while_loop(is_too_long, lambda length: length / 2, jnp.ones_like(reach))

    length: Array = cond(over_lanes(reach > _SAFE_MOVE), backtrack, lambda: jnp.ones_like(reach))
    return length
