"""Least squares at one lambda, from products alone.

A face is a support with its signs, and on one the objective is a quadratic. Proximal steps find
a face, conjugate gradients minimize on it, and the two alternate until only rounding is left.
No round raises the objective, so this converges from any start.
"""

from typing import NamedTuple

import jax.numpy as jnp
import optax
from jax import Array

from jaxpen.certificate import allowance
from jaxpen.least_squares import LeastSquares
from jaxpen.numerics.control_flow import while_loop
from jaxpen.numerics.products import dot
from jaxpen.numerics.pytrees import select
from jaxpen.numerics.rounding import largest, positive_or_one
from jaxpen.optimizers.thresholded import thresholded
from jaxpen.penalties.elastic_net import ElasticNet
from jaxpen.solvers.conjugate import Conjugate, conjugate_gradients
from jaxpen.solvers.descent import prox_of

_MOST_PROXIMAL_STEPS = 10
_DWINDLED = 0.25  # A step that gains less than this share of the mean step's gain.
_MOST_STALLS = 3


class Point(NamedTuple):
    coef: Array
    correlation: Array
    steps: Array


class _Round(NamedTuple):
    point: Point
    step_size: Array
    excess: Array
    stalls: Array


def solve_by_faces(
    problem: LeastSquares,
    lam: Array,
    coef: Array,
    max_steps: Array,
    fraction: Array | float | None = 0.0,
    curvatures: Array | None = None,
) -> Point:
    """Cut the KKT violation to a `fraction` of the first, or to rounding.

    A `fraction` of None shrinks with the violation itself, as Newton's method needs.
    `curvatures` is the diagonal of the loss's Hessian, unless that is all ones.
    """
    curvatures = jnp.ones_like(coef) if curvatures is None else curvatures
    penalty = problem.penalty.times(lam)
    correlation = problem.correlation(coef)
    excess = penalty.excess(coef, correlation)
    enough = excess * (jnp.minimum(excess**0.5, 0.1) if fraction is None else fraction)

    def tolerance(coef: Array) -> Array:
        return jnp.maximum(enough, problem.noise(coef))

    def unfinished(state: _Round) -> Array:
        has_budget = (state.point.steps < max_steps) & (state.stalls < _MOST_STALLS)
        return has_budget & (state.excess > tolerance(state.point.coef))

    def one_round(state: _Round) -> _Round:
        task, goal = (problem, penalty, curvatures, max_steps), tolerance(state.point.coef) / 2
        point, step_size = _find_face(*task, state.point, state.step_size, goal)
        point = _minimize_on_face(*task, point, goal)
        excess = penalty.excess(point.coef, point.correlation)
        is_near_floor = excess <= allowance(problem, point.coef)
        has_stalled = is_near_floor & (excess > state.excess / 2)
        has_stalled |= ~(_gain(penalty, state.point, point) > 0)
        return _Round(point, step_size, excess, state.stalls + has_stalled)

    zero = jnp.zeros((), int)
    start = _Round(Point(coef, correlation, zero), jnp.ones_like(excess) / 2, excess, zero)
    return while_loop(unfinished, one_round, start).point


def _gain(penalty: ElasticNet, before: Point, after: Point) -> Array:
    return penalty.gain(before.coef, after.coef, (before.correlation + after.correlation) / 2)


class _Search(NamedTuple):
    point: Point
    step_size: Array
    gain: Array
    goes_on: Array


def _find_face(
    problem: LeastSquares,
    penalty: ElasticNet,
    curvatures: Array,
    max_steps: Array,
    start: Point,
    step_size: Array,
    goal: Array,
) -> tuple[Point, Array]:
    """Barzilai-Borwein steps, until the face stays the same. None may undo all the gain so far."""

    def face(coef: Array) -> Array:
        return penalty.is_free(coef) * jnp.where(penalty.l1 > 0, jnp.sign(coef), 1)

    def take_step(state: _Search) -> _Search:
        coef, correlation, steps = state.point
        step_sizes = state.step_size / curvatures
        optimizer = thresholded(optax.sgd(step_sizes), prox_of(penalty), step_sizes)
        move, _ = optimizer.update(-correlation, optimizer.init(coef), coef)
        change = problem.curvature(move)
        trial = Point(penalty.clip(coef + move), correlation - change, steps + 1)
        gain = state.gain + _gain(penalty, state.point, trial)
        curvature = dot(move, change) / positive_or_one(dot(move, curvatures * move))
        step_size = jnp.where(curvature > 0, 1 / positive_or_one(curvature), state.step_size)
        has_changed = jnp.any(face(trial.coef) != face(coef))
        goes_on = has_changed & (trial.steps - start.steps < _MOST_PROXIMAL_STEPS)
        refused = _Search(
            state.point._replace(steps=trial.steps),
            jnp.minimum(step_size, state.step_size / 2),
            state.gain,
            goes_on | (state.gain == 0),
        )
        return select(gain < 0, refused, _Search(trial, step_size, gain, goes_on))

    pressure = penalty.pressure(start.coef, start.correlation)
    wants_more = jnp.any(~penalty.is_free(start.coef) & (pressure > goal))
    end = while_loop(
        lambda state: state.goes_on & (state.point.steps < max_steps),
        take_step,
        _Search(start, step_size, jnp.zeros_like(step_size), wants_more),
    )
    return end.point, end.step_size


def _minimize_on_face(
    problem: LeastSquares,
    penalty: ElasticNet,
    curvatures: Array,
    max_steps: Array,
    start: Point,
    goal: Array,
) -> Point:
    """The steps ignore the face's edges, and stop early once it proves to be the wrong one."""
    coef, is_free = start.coef, penalty.is_free(start.coef)
    low, high = (edge - coef for edge in penalty.piece(jnp.sign(coef)))
    # What the penalty can balance. On the face the two are equal.
    least, most = penalty.slopes(coef)
    balanced = jnp.where(is_free, least, 0)
    least, most = least - balanced, most - balanced

    def goes_on(state: Conjugate) -> Array:
        move, force = state.solution, state.residual
        inside = largest(is_free * force)
        overshoot = largest(move - jnp.clip(move, low, high))
        outside = largest(~is_free * (force - jnp.clip(force, least, most)))
        has_dwindled = state.steps * state.gain < _DWINDLED * state.total_gain
        is_futile = has_dwindled & (jnp.maximum(overshoot, outside) > inside)
        # With dependent columns a face may have no minimum.
        is_futile |= overshoot > size
        return (inside > goal) & ~is_futile & (start.steps + state.steps < max_steps)

    size = largest(coef)
    end = conjugate_gradients(
        lambda direction: problem.curvature(direction) + penalty.l2 * direction,
        start.correlation - penalty.l2 * coef - balanced,
        is_free / (curvatures + penalty.l2),
        goes_on,
    )
    return _project(problem, penalty, start._replace(steps=start.steps + end.steps), end.solution)


def _project(problem: LeastSquares, penalty: ElasticNet, start: Point, move: Array) -> Point:
    """The longest part of `move` that gains when clipped to the face, with exact correlations."""
    low, high = penalty.piece(jnp.sign(start.coef))
    room = (jnp.where(move > 0, high, low) - start.coef) / move
    to_edge = jnp.min(room, where=move != 0, initial=1)  # So far the gain is certain.

    def shorten(state: tuple[Point, Array, Array]) -> tuple[Point, Array, Array]:
        _, length, _ = state
        coef = jnp.clip(start.coef + length * move, low, high)
        coef = jnp.where((move != 0) & (room <= length), jnp.where(move > 0, high, low), coef)
        point = Point(coef, problem.correlation(coef), start.steps)
        is_done = (length <= to_edge) | ~(_gain(penalty, start, point) <= 0)
        return point, jnp.where(length > 1e-3, jnp.maximum(length / 4, to_edge), to_edge), is_done

    first = (start, jnp.ones_like(to_edge), jnp.array(False))
    return while_loop(lambda state: ~state[2], shorten, first)[0]
