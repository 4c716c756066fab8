"""Proximal steps and their polish: a few large operations instead of many small ones.

That suits a single lambda, a batch, and a GPU, which takes a block of lambdas at once. What it
fails to solve is left pending.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxpen.designs.gathered import Gathered
from jaxpen.least_squares import LeastSquares
from jaxpen.numerics.backend import on_cpu
from jaxpen.numerics.batching import over_lanes
from jaxpen.numerics.control_flow import cond, while_loop
from jaxpen.numerics.order_statistics import top
from jaxpen.solvers.polish import Polished, polish
from jaxpen.solvers.progress import Progress
from jaxpen.solvers.spectral import Point, descend_spectrally

_GPU_BLOCK = 16
_CPU_PATH_BUDGET = 120  # Steps for the whole path: beyond it, a CPU does better to pivot.
_ROUND_BUDGET = 120
_MOST_ROUNDS = 6


def solve_in_bulk(size: int, problem: LeastSquares, progress: Progress) -> Progress:
    """Work on `size` columns at a time, for as long as each lambda is solved quickly."""
    n_lams, p = progress.coef.shape
    solve = _on_all_columns if size == p else functools.partial(_on_chosen_columns, size)
    block = 1 if on_cpu() else min(_GPU_BLOCK, n_lams)
    budget = _CPU_PATH_BUDGET if on_cpu() else jnp.inf

    def unfinished(state: tuple[Progress, Array, Array]) -> Array:
        progress, _, has_worked = state
        return has_worked & progress.pending.any() & (progress.n_iter.sum() < budget)

    def next_block(state: tuple[Progress, Array, Array]) -> tuple[Progress, Array, Array]:
        progress, correlation, _ = state
        index, to_record = progress.next_block(block)
        lams = progress.lams[index]
        start = Point(*(jnp.tile(each, (block, 1)) for each in (progress.start, correlation)))
        points, is_exact, steps = solve(problem, lams, start, progress.steps_left(index))
        excess = problem.penalty.times(lams).excess(*points)
        progress = progress.record(to_record, points.coef, excess, steps, is_exact)
        onward = jnp.where(is_exact.all(), block - 1, jnp.argmin(is_exact))
        return progress.resume_from(points.coef[onward]), points.correlation[onward], is_exact[0]

    is_warm = over_lanes(progress.start.any())
    correlation = cond(is_warm, problem.correlation, lambda _: problem.moment, progress.start)
    return while_loop(unfinished, next_block, (progress, correlation, jnp.array(True)))[0]


def _for_each_lam(function: Callable[..., Any], problem: LeastSquares, *rows: Any) -> Any:
    """`vmap` would slow a single row down, and take longer to trace."""
    if len(rows[0]) > 1:
        return jax.vmap(functools.partial(function, problem))(*rows)
    output = function(problem, *jax.tree.map(lambda leaf: leaf[0], rows))
    return jax.tree.map(lambda leaf: leaf[None], output)


def _on_all_columns(problem: LeastSquares, lams: Array, start: Point, max_steps: Array) -> Polished:
    budget = jnp.minimum(max_steps, _ROUND_BUDGET)
    points, steps = _for_each_lam(descend_spectrally, problem, lams, start, budget)
    polished: Polished = _for_each_lam(polish, problem, lams, points, max_steps - steps)
    return polished._replace(steps=steps + polished.steps)


class _Rounds(NamedTuple):
    found: Polished
    violation: Array
    """Among the columns that the last round left out."""
    n_rounds: Array


def _on_chosen_columns(
    size: int, problem: LeastSquares, lams: Array, start: Point, max_steps: Array
) -> Polished:
    penalty = problem.penalty.times(lams)

    def unfinished(state: _Rounds) -> Array:
        points, is_exact, steps = state.found
        has_room = points.coef.any(axis=0).sum() <= 0.9 * size
        has_budget = (state.n_rounds < _MOST_ROUNDS) & jnp.all(steps < max_steps)
        return ~is_exact.all() & has_room & has_budget

    def one_round(state: _Rounds) -> _Rounds:
        before, _, steps = state.found
        priority = jnp.where(before.coef == 0, penalty.pressure(*before), jnp.inf)
        _, index = top(priority.max(axis=0), size)
        chosen = Gathered(problem.design.columns(index))
        restricted = problem.restricted(chosen, problem.penalty.take(index), 0.0, chosen.gram())

        def widen(coef: Array) -> Point:
            correlation = problem.design.correlate(restricted.residual(coef))
            return Point(jnp.zeros_like(before.coef).at[:, index].set(coef), correlation)

        inside = Point(before.coef[:, index], before.correlation[:, index])
        # While many columns are still missing, there is no point in being precise.
        limits = jnp.minimum(max_steps - steps, _ROUND_BUDGET), state.violation / 300
        inside, more_steps = _for_each_lam(descend_spectrally, restricted, lams, inside, *limits)
        rough = Polished(widen(inside.coef), jnp.zeros(len(lams), bool), steps + more_steps)
        violation = penalty.pressure(*rough.point).at[:, index].set(0).max(axis=1)

        def finish() -> Polished:
            polished = _for_each_lam(polish, restricted, lams, inside, max_steps - rough.steps)
            points = widen(polished.point.coef)
            is_exact = penalty.excess(*points) <= 2 * problem.noise(points.coef)
            return Polished(points, polished.is_exact & is_exact, rough.steps + polished.steps)

        found = cond(over_lanes(violation[0] <= 0), finish, lambda: rough)
        return _Rounds(found, violation, state.n_rounds + 1)

    untried = Polished(start, jnp.zeros(len(lams), bool), jnp.zeros(len(lams), int))
    first = _Rounds(untried, penalty.excess(*start), jnp.zeros((), int))
    return while_loop(unfinished, one_round, first).found
