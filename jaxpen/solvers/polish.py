"""From a point whose support is nearly right to the exact solution, in a few Newton steps.

Unlike pivoting, a step changes any number of columns at once, and is the same work in each lane of
a batch. It promises nothing: where it fails, pivoting takes over.
"""

import functools
import math
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array
from jax.scipy.sparse.linalg import cg

from jaxpen.least_squares import LeastSquares
from jaxpen.numerics.backend import on_cpu
from jaxpen.numerics.batching import in_chunks, over_lanes
from jaxpen.numerics.control_flow import cond, switch, while_loop
from jaxpen.numerics.factoring import cholesky, cholesky_solve
from jaxpen.numerics.products import dot_in_lanes
from jaxpen.numerics.pytrees import select
from jaxpen.numerics.rounding import target_accuracy
from jaxpen.solvers.spectral import Point

_MOST_STEPS = 8
_MOST_PRODUCTS = 150


class Polished(NamedTuple):
    point: Point
    is_exact: Array
    steps: Array


def polish(problem: LeastSquares, lam: Array, start: Point, max_steps: Array) -> Polished:
    """Returns `start` itself unless the result is exact."""
    assert problem.gram is not None
    gram, penalty = problem.gram, problem.penalty.times(lam)

    def is_open(state: Polished) -> Array:
        has_budget = state.steps < jnp.minimum(max_steps, _MOST_STEPS)
        return ~state.is_exact & has_budget & jnp.isfinite(state.point.coef.sum())

    def take_step(state: Polished) -> Polished:
        # A proximal step decides which columns are free, and on which side of zero.
        coef, correlation = state.point
        is_clear = jnp.abs(correlation) > penalty.l1 + problem.noise(coef)
        coef = penalty.prox(coef + jnp.where(is_clear | (coef != 0), correlation, 0), 1.0)
        side, is_free = jnp.sign(coef), penalty.is_free(coef) & is_open(state)
        force = problem.correlation(coef) - penalty.l2 * coef - penalty.l1 * side
        move = _newton_move(gram, penalty.l2, is_free, force, problem.noise(coef))
        # A column that overshoots is held at its wall, and the force there keeps it held.
        point = Point(jnp.clip(coef + move, *penalty.piece(side)), problem.correlation(coef + move))
        is_inside = jnp.all(point.coef == coef + move)
        # The rounding floor grows with the coefficients, so a diverged point would pass the test.
        floor = jnp.minimum(2 * problem.noise(point.coef), target_accuracy(coef))
        is_exact = is_inside & (penalty.excess(*point) <= floor)
        return select(is_open(state), Polished(point, is_exact, state.steps + 1), state)

    first = Polished(start, jnp.array(False), jnp.zeros((), int))
    end = while_loop(lambda state: over_lanes(is_open(state)), take_step, first)
    return end._replace(point=select(end.is_exact, end.point, start))


def _newton_move(gram: Array, l2: Array, is_free: Array, force: Array, noise: Array) -> Array:
    p = len(gram)
    # Beyond this, a CPU finds products cheaper.
    largest = min(round((45 * p * p) ** (1 / 3)), p) if on_cpu() else p
    by_factoring = functools.partial(_by_factoring, largest)
    system = (gram, l2, is_free, force, noise)
    if largest == p:
        return by_factoring(*system)
    move: Array = cond(over_lanes(is_free.sum() > largest), _by_products, by_factoring, *system)
    return move


def _by_factoring(
    most: int, gram: Array, l2: Array, is_free: Array, force: Array, noise: Array
) -> Array:
    """NaN where the support's columns are too nearly dependent for a Gram matrix."""
    count = is_free.sum()
    free = jnp.nonzero(is_free, size=most)[0].astype(jnp.int32)
    is_used = jnp.arange(most) < count
    diagonal, force = jnp.where(is_used, l2[free], 1), jnp.where(is_used, force[free], 0)
    move, pivot = in_chunks(_solve_leading, 8 * most**2, fewest=math.inf)(
        gram, count, free, diagonal, force
    )
    move = jnp.where(pivot**2 > 10 * noise / target_accuracy(noise), move, jnp.nan)
    return jnp.zeros_like(l2).at[free].add(move)


def _solve_leading(
    gram: Array, count: Array, index: Array, diagonal: Array, force: Array
) -> tuple[Array, Array]:
    """Factorize little more than the first `count` of `index`. Also returns the least pivot."""
    most = len(index)

    def solve(size: int) -> tuple[Array, Array]:
        is_used = jnp.arange(size) < count
        block = _gather(_gather(gram, index[:size]), (slice(None), index[:size]))
        block = jnp.where(is_used & is_used[:, None], block, 0)
        factor = cholesky(block + jnp.diag(diagonal[:size]))
        move = cholesky_solve(factor, force[:size])
        return jnp.pad(move, (0, most - size)), jnp.diagonal(factor).min()

    sizes = [round(share * most) for share in (0.3, 0.45, 0.67) if share * most >= 12]
    branches = [lambda: (force, jnp.ones((), force.dtype))]
    branches += [functools.partial(solve, size) for size in (*sizes, most)]
    solved: tuple[Array, Array] = switch(
        over_lanes(jnp.sum(count > jnp.array([0, *sizes]))), branches
    )
    return solved


def _gather(matrix: Array, index: Any) -> Array:
    return matrix.at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)


def _by_products(gram: Array, l2: Array, is_free: Array, force: Array, noise: Array) -> Array:
    def multiply(vector: Array) -> Array:
        return is_free * (dot_in_lanes(vector, gram) + l2 * vector)

    move: Array = cg(multiply, is_free * force, tol=0, atol=2 * noise, maxiter=_MOST_PRODUCTS)[0]
    return move
