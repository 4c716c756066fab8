"""The exact finish: active-set steps, repeated from fresh gradients down to the rounding floor.

The tableau only has to be a good model of the Hessian. Repeating corrects its rounding errors, and
those of the steps that an elastic net takes with the ridge term of an earlier lambda.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxpen.certificate import allowance
from jaxpen.least_squares import LeastSquares
from jaxpen.numerics.batching import once_if, over_lanes
from jaxpen.numerics.control_flow import cond, while_loop
from jaxpen.numerics.pytrees import select
from jaxpen.numerics.rounding import epsilon, largest, positive_or_one, target_accuracy
from jaxpen.solvers.pivoting import walk
from jaxpen.solvers.stale_ridge import respond
from jaxpen.solvers.tableau import Tableau

_MOST_STALLS = 4
_MOST_PRODUCTS = 30
# Costs in products with the tableau, to weigh a stale one against rebuilding it.
_ROUND_COST = 3
_SWEEP_COST = 2


class ActiveSet(NamedTuple):
    """What one lambda hands to the next."""

    tableau: Tableau
    regret: Array
    """The work that an exact tableau would have saved."""
    lam: Array
    coef: Array
    trend: Array
    """The change in `coef` for each unit of `lam`, between the last two solutions."""


class _Rounds(NamedTuple):
    active: ActiveSet
    correlation: Array
    error: Array
    """Relative to the rounding floor."""
    stalls: Array
    steps: Array


def begin(problem: LeastSquares, lam: Array, coef: Array) -> ActiveSet:
    assert problem.gram is not None
    tableau = Tableau.unswept(problem.gram, problem.penalty.l2, lam)
    return ActiveSet(tableau, jnp.zeros((), int), lam, coef, jnp.zeros_like(coef))


def finish(
    problem: LeastSquares, lam: Array, active: ActiveSet, max_steps: Array
) -> tuple[ActiveSet, Array, Array]:
    """Move along the path to `lam`, and solve there. Also returns the correlations and steps."""
    # Between two changes of its support a lasso path is straight, so this guess is often exact.
    guess = active.coef + (lam - active.lam) * active.trend
    guess = jnp.clip(guess, *problem.penalty.times(lam).piece(active.tableau.side))
    guess = jnp.where(active.tableau.swept, guess, active.coef)
    start = active._replace(coef=guess)
    end, correlation, steps = solve(problem, lam, start, problem.correlation(guess), max_steps)
    trend = jnp.where(lam < active.lam, (end.coef - active.coef) / (lam - active.lam), active.trend)
    return end._replace(lam=lam, trend=trend), correlation, steps


def solve(
    problem: LeastSquares, lam: Array, active: ActiveSet, correlation: Array, max_steps: Array
) -> tuple[ActiveSet, Array, Array]:
    """Start from `active.coef`, which has that `correlation`."""
    penalty = problem.penalty.times(lam)

    def unfinished(state: _Rounds) -> Array:
        return (state.error > 1) & (state.stalls < _MOST_STALLS) & (state.steps < max_steps)

    def one_round(state: _Rounds) -> _Rounds:
        before = _make_ready(problem, lam, state.active)
        noise = problem.noise(before.coef)
        steps_left = max_steps - state.steps
        # The first round is likely to change the support, which would undo a precise outlook.
        most_products = jnp.where(state.steps == 0, 1, _MOST_PRODUCTS)
        outlook, n_products = _outlook(problem, lam, before, state.correlation, most_products)
        end = walk(before.tableau, penalty, before.coef, outlook, noise, steps_left)

        # The error, from a fresh gradient.
        is_delicate = _is_delicate(end.tableau, noise)
        correlation = cond(
            over_lanes(is_delicate), problem.careful_correlation, problem.correlation, end.coef
        )
        move = end.coef - before.coef
        violation = penalty.violation(end.coef, correlation)
        relative_move = largest(move) / positive_or_one(largest(end.coef))
        error = jnp.maximum(violation / noise, is_delicate * relative_move / target_accuracy(move))

        # A stall above the floor means a bad tableau. Enough regret has it rebuilt.
        gain = penalty.gain(before.coef, end.coef, (state.correlation + correlation) / 2)
        went_uphill = ~(gain >= -noise * jnp.abs(move).sum())
        is_slow = jnp.where(end.is_finished, error > state.error / 2, gain <= 0)
        has_stalled = went_uphill | (is_slow & (state.steps > 0))
        at_floor = has_stalled & (violation <= allowance(problem, before.coef) / 2)

        coef, correlation = select(
            went_uphill, (before.coef, state.correlation), (end.coef, correlation)
        )
        needs_more = end.is_finished & (error > 1) & ~is_delicate
        regret = before.regret + _ROUND_COST * needs_more + (n_products - 1)
        regret = jnp.where(has_stalled & ~at_floor, _SWEEP_COST * len(coef) + 1, regret)
        error = jnp.where(end.is_finished & ~went_uphill, error, jnp.inf)
        return _Rounds(
            before._replace(tableau=end.tableau, regret=regret, coef=coef),
            correlation=correlation,
            error=jnp.where(at_floor & ~went_uphill, 0, error),
            stalls=state.stalls + has_stalled,
            steps=state.steps + end.steps,
        )

    noise = problem.noise(active.coef)
    error = penalty.violation(active.coef, correlation) / noise
    error = jnp.where(_is_delicate(active.tableau, noise), jnp.inf, error)
    zero = jnp.zeros((), int)
    end = while_loop(unfinished, one_round, _Rounds(active, correlation, error, zero, zero))
    return end.active, end.correlation, end.steps


def _outlook(
    problem: LeastSquares, lam: Array, active: ActiveSet, correlation: Array, most_products: Array
) -> tuple[Array, Array]:
    """The `outlook` that a walk starts from, and the products with the tableau that it took."""
    tableau, coef, penalty = active.tableau, active.coef, problem.penalty.times(lam)
    force = correlation - penalty.l2 * coef
    surplus = (tableau.lam - lam) * problem.penalty.l2
    limits = problem.noise(coef) / 2, most_products
    response, n_products = respond(tableau, surplus, force - penalty.l1 * tableau.side, *limits)
    return jnp.where(tableau.swept, coef, force) - response, n_products


def _is_delicate(tableau: Tableau, noise: Array) -> Array:
    """Whether the inverse magnifies rounding so much that only a small move proves convergence."""
    return -jnp.min(tableau.diagonal) * noise > target_accuracy(noise)


def _make_ready(problem: LeastSquares, lam: Array, active: ActiveSet) -> ActiveSet:
    """Empty the tableau's queue if it is full, or start it afresh if that has become cheaper."""
    is_worn = active.regret > _SWEEP_COST * active.tableau.swept.sum()
    is_worn |= active.tableau.flat > epsilon(lam) ** 0.5

    def rebuild(tableau: Tableau) -> Tableau:
        assert problem.gram is not None
        fresh = Tableau.unswept(problem.gram, problem.penalty.l2, lam)
        return select(is_worn, fresh, tableau.flush())

    tableau = once_if(over_lanes(is_worn | active.tableau.is_full), rebuild, active.tableau)
    return active._replace(tableau=tableau, regret=jnp.where(is_worn, 0, active.regret))
