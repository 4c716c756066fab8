"""Newton steps for a block of neighbouring lambdas at once, where passes over X are the cost.

They share each pass and one curvature, which every lambda rescales to what its last step met.
Nothing guards the steps: what does not converge quickly is left to the line search.
"""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxpen.certificate import allowance
from jaxpen.generalized import Generalized
from jaxpen.numerics.control_flow import scan, while_loop
from jaxpen.numerics.products import dot
from jaxpen.numerics.rounding import positive_or_one
from jaxpen.solvers import newton
from jaxpen.solvers.active_set import ActiveSet
from jaxpen.solvers.families import PIVOTING
from jaxpen.solvers.progress import Progress

BLOCK = 16
_MOST_STEPS = 30


class _Lanes(NamedTuple):
    """One row for each lambda."""

    coef: Array
    correlation: Array
    violation: Array
    stiffness: Array
    """The true curvature over the shared one."""
    is_exact: Array
    steps: Array


class _State(NamedTuple):
    progress: Progress
    lam: Array
    """The one that `progress.start` belongs to."""
    trend: Array
    n_solved: Array


def solve_abreast(problem: Generalized, progress: Progress) -> Progress:
    def unfinished(state: _State) -> Array:
        return state.progress.pending.any() & (state.n_solved >= BLOCK // 4)

    def next_block(state: _State) -> _State:
        progress = state.progress
        index, to_record = progress.next_block(BLOCK)
        lams = progress.lams[index]
        guesses = problem.penalty.slide(progress.start, (lams - state.lam)[:, None] * state.trend)
        lanes = _solve_block(problem, lams, guesses, progress.steps_left(index))

        is_solved = jnp.cumsum(~lanes.is_exact) == 0
        excess = problem.penalty.times(lams).excess(lanes.coef, lanes.correlation)
        solved = jnp.where(is_solved, to_record, len(progress.lams))
        progress = progress.record(solved, lanes.coef, excess, lanes.steps, done=True)
        last = is_solved.sum() - 1
        start = jnp.where(last >= 0, lanes.coef[last], progress.start)
        trend = (lanes.coef[last - 1] - start) / positive_or_one(lams[last - 1] - lams[last])
        return _State(progress.resume_from(start), lams[last], trend, last + 1)

    lam, trend = progress.lams[progress.next_index], jnp.zeros_like(progress.start)
    first = _State(progress, lam, trend, jnp.full((), BLOCK, int))
    return while_loop(unfinished, next_block, first).progress


def _solve_block(problem: Generalized, lams: Array, guesses: Array, budgets: Array) -> _Lanes:
    penalty = problem.penalty.times(lams)

    def evaluate(coef: Array) -> _Lanes:
        correlation = problem.correlation(coef)
        violation = penalty.violation(coef, correlation)
        untried = jnp.ones_like(lams), jnp.zeros(BLOCK, bool), jnp.zeros(BLOCK, int)
        return _Lanes(coef, correlation, violation, *untried)

    lanes = evaluate(guesses)
    middle = guesses[BLOCK // 2]
    fitted = problem.design.combine(middle)
    problem = problem.calmed(fitted)
    roots, gram, active, _ = newton.measure(problem, PIVOTING, lams[BLOCK // 2], middle, fitted)
    assert gram is not None

    def minimize_model(
        active: ActiveSet, task: tuple[Array, Array, _Lanes]
    ) -> tuple[ActiveSet, Any]:
        lam, budget, lane = task
        model = problem.anchored(roots, gram, lane.coef, lane.correlation / lane.stiffness)
        active, coef, steps = PIVOTING.solve(model, lam / lane.stiffness, active, lane.coef, budget)
        return active, (jnp.where(lane.is_exact, lane.coef, coef), steps)

    def unfinished(state: tuple[_Lanes, ActiveSet, Array]) -> Array:
        lanes, _, n_steps = state
        is_hopeful = ~lanes.is_exact & (lanes.violation < 0.6**n_steps) & (lanes.steps < budgets)
        return is_hopeful[jnp.argmin(lanes.is_exact)] & (n_steps < _MOST_STEPS)

    def take_step(state: tuple[_Lanes, ActiveSet, Array]) -> tuple[_Lanes, ActiveSet, Array]:
        before, active, n_steps = state
        steps_left = jnp.where(before.is_exact, 0, budgets - before.steps)
        outcome: Any = scan(minimize_model, active, (lams, steps_left, before))
        active, (coef, steps) = outcome
        after = evaluate(coef)
        move = coef - before.coef
        expected = jnp.sum(move * dot(move, gram), axis=-1)
        stiffness = newton.stiffness_met(
            problem, before, coef, after.correlation, expected, before.stiffness
        )
        has_stalled = after.violation > before.violation / 2
        floor = jnp.where(has_stalled, allowance(problem, coef) / 2, problem.noise(coef))
        is_exact = before.is_exact | (after.violation <= floor)
        after = after._replace(stiffness=stiffness, is_exact=is_exact, steps=before.steps + steps)
        return after, active, n_steps + 1

    return while_loop(unfinished, take_step, (lanes, active, jnp.zeros((), int)))[0]
