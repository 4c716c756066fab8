"""Proximal-gradient steps in float32, accelerated by Barzilai and Borwein's step sizes.

Each step size is the inverse of the curvature along the last move, so it adapts to the support
instead of to the whole of X. On easy problems that needs under half of FISTA's steps. They only
have to find the support, which is why an exact finish follows them.
"""

import dataclasses
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array

from jaxpen.least_squares import LeastSquares
from jaxpen.numerics.batching import over_lanes
from jaxpen.numerics.control_flow import fori_loop, while_loop
from jaxpen.numerics.products import dot_in_lanes
from jaxpen.numerics.pytrees import select
from jaxpen.numerics.rounding import epsilon, largest, positive_or_one
from jaxpen.optimizers.thresholded import thresholded
from jaxpen.penalties.elastic_net import ElasticNet
from jaxpen.solvers.descent import prox_of

_STRETCH = 5  # Steps between tests.


class Point(NamedTuple):
    coef: Array
    correlation: Array


def descend_spectrally(
    problem: LeastSquares, lam: Array, start: Point, max_steps: Array, slack: Array | float = 0
) -> tuple[Point, Array]:
    """Step until the support is likely right, or the KKT violation is within `slack`.

    Also returns the number of steps.
    """
    assert problem.gram is not None
    exact_penalty = _without_twins(problem.penalty.times(lam), problem.gram, start.coef)
    penalty, gram, rough_start = jax.tree.map(
        lambda leaf: leaf.astype(jnp.float32), (exact_penalty, problem.gram, start)
    )
    goal = jnp.maximum(jnp.clip(jnp.mean(penalty.l1) / 40, 2e-6, 5e-4), slack)

    def take_step(_step: int, state: tuple[Point, Array]) -> tuple[Point, Array]:
        (coef, correlation), step_size = state
        optimizer = thresholded(optax.sgd(step_size), prox_of(penalty), step_size)
        move, _ = optimizer.update(-correlation, optimizer.init(coef), coef)
        change = dot_in_lanes(move, gram)
        length, curvature = jnp.sum(move**2), jnp.sum(move * change)
        step_size = jnp.where(curvature > 0, length / positive_or_one(curvature), step_size)
        return Point(coef + move, correlation - change), step_size

    def is_open(carry: tuple[tuple[Point, Array], Array]) -> Array:
        (point, _), steps = carry
        return (penalty.violation(*point) > goal) & (steps < max_steps)

    def one_stretch(carry: tuple[tuple[Point, Array], Array, Array]) -> Any:
        # A finished batch element must not move: its step size would be a ratio of rounding errors.
        state, steps, was_open = carry
        count = over_lanes(jnp.minimum(max_steps - steps, _STRETCH))
        after = select(was_open, (fori_loop(0, count, take_step, state), steps + count), carry[:2])
        return *after, is_open(after)

    first = (rough_start, jnp.float32(1 / len(gram))), jnp.zeros((), int)
    (end, _), steps, _ = while_loop(
        lambda carry: over_lanes(carry[2]), one_stretch, (*first, is_open(first))
    )
    # The steps are not monotone, and after a long excursion the float32 gradient has drifted. So
    # the result is judged by an exact gradient, and only within the range where that is accurate.
    coef = exact_penalty.clip(end.coef.astype(lam.dtype))
    end = Point(coef, problem.correlation(coef))
    gain = exact_penalty.gain(start.coef, end.coef, (start.correlation + end.correlation) / 2)
    is_accurate = largest(end.coef - start.coef) < epsilon(gram) ** -0.25
    return select((gain >= 0) & is_accurate & (steps > 0), end, start), steps


def _without_twins(penalty: ElasticNet, gram: Array, coef: Array) -> ElasticNet:
    """Hold repeated columns at zero, or a lasso would split each effect evenly among them.

    That is a minimizer too, but not the sparse one that people expect, as for a two-level factor.
    """
    position = jnp.arange(len(coef))
    likeness = jnp.max(jnp.abs(gram) * (position[:, None] < position), axis=0)
    is_held = (likeness > 1 - 64 * epsilon(gram)) & (penalty.l2 == 0) & (coef == 0)
    lower, upper = (jnp.where(is_held, 0, bound) for bound in (penalty.lower, penalty.upper))
    return dataclasses.replace(penalty, lower=lower, upper=upper)
