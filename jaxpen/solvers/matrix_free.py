"""A path from products alone, for supports too large for a Gram matrix or a kernel.

Each lambda is solved on a subset of the columns, which keeps the storage of X, and then tested
against all of them. The subset and the start are both predicted from the lambdas before it.
"""

import dataclasses
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxpen.certificate import allowance
from jaxpen.generalized import Generalized, StandardForm
from jaxpen.least_squares import LeastSquares
from jaxpen.matrices.matrix import Matrix
from jaxpen.numerics.control_flow import while_loop
from jaxpen.numerics.pytrees import select
from jaxpen.numerics.rounding import epsilon, positive_or_one
from jaxpen.penalties.elastic_net import ElasticNet
from jaxpen.solvers import newton
from jaxpen.solvers.faces import solve_by_faces
from jaxpen.solvers.progress import Progress
from jaxpen.solvers.twins import later_twins
from jaxpen.solvers.working_set import take

_LEAST_RATIO = 0.7  # A lambda further below the last is approached by way of rough fits.
_ROUGH = 0.1  # Such a fit leaves this fraction of the KKT violation.
_MARGIN = 0.05  # A column is wanted once it is predicted within this fraction of its threshold.


class _Knot(NamedTuple):
    """A point on the path, or the difference of two."""

    coef: Array
    correlation: Array


class _Attempt(NamedTuple):
    knot: _Knot
    is_wanted: Array
    spare: Matrix | None
    steps: Array
    is_done: Array
    is_unbounded: Array


class _Trail(NamedTuple):
    """The latest point, and the stride that led to it."""

    lam: Array
    knot: _Knot
    fall: Array
    change: _Knot
    is_on_path: Array

    def predict(self, penalty: ElasticNet, lam: Array) -> _Knot:
        """Between the lambdas at which columns come and go, a lasso's path is straight."""
        strides = jnp.clip((self.lam - lam) / positive_or_one(self.fall), 0, 2) * (self.fall > 0)
        coef = penalty.slide(self.knot.coef, strides * self.change.coef)
        return _Knot(coef, self.knot.correlation + strides * self.change.correlation)

    def extended(self, lam: Array, knot: _Knot) -> _Trail:
        change = _Knot(knot.coef - self.knot.coef, knot.correlation - self.knot.correlation)
        return _Trail(lam, knot, self.is_on_path * (self.lam - lam), change, jnp.array(True))


class _State(NamedTuple):
    progress: Progress
    trail: _Trail
    spare: Matrix | None
    has_room: Array


def solve_matrix_free(problem: StandardForm, progress: Progress, size: int) -> Progress:
    """Solve until more than `size` columns are wanted. A size of zero means no subsets."""
    penalty = problem.penalty
    is_twin = later_twins(problem) if size else None

    def next_lam(state: _State) -> _State:
        progress, index = state.progress, state.progress.next_index
        target = progress.lams[index]
        lam = jnp.where(target > 0, jnp.maximum(target, _LEAST_RATIO * state.trail.lam), 0)
        is_rough = lam > target
        guess = state.trail.predict(penalty, lam)
        task = (lam, is_rough, progress.steps_left(index))
        end = _solve_and_test(problem, size, is_twin, *task, guess, state.spare)

        excess = penalty.times(target).excess(*end.knot)
        is_final = end.is_done & (~is_rough | end.is_unbounded)
        outcome = (excess, end.steps, is_final, end.is_unbounded)
        progress = progress.record(index, end.knot.coef, *outcome)
        # A fit without a penalty, or on its way to infinity, is no start for the next.
        is_useful = end.is_done & ~end.is_unbounded & (lam > 0)
        trail = select(is_useful, state.trail.extended(lam, end.knot), state.trail)
        return _State(progress, trail, end.spare, end.is_done)

    def unfinished(state: _State) -> Array:
        return state.has_room & state.progress.pending.any()

    knot = _Knot(progress.start, problem.correlation(progress.start))
    level = _entry_level(problem, knot)
    trail = _Trail(level, knot, jnp.zeros_like(level), knot, jnp.array(False))
    spare = problem.design.X.subset(_slots(problem, size, knot.coef != 0)) if size else None
    end = while_loop(unfinished, next_lam, _State(progress, trail, spare, jnp.array(True)))
    return end.progress.resume_from(end.trail.knot.coef)


def _entry_level(problem: StandardForm, knot: _Knot) -> Array:
    """The lambda at which the first column that is at zero would move."""
    penalty = problem.penalty
    force = penalty.times(jnp.zeros((), knot.coef.dtype)).pressure(*knot)
    is_held = (knot.coef == 0) & (penalty.l1 > 0)
    level = jnp.max(force / positive_or_one(penalty.l1), where=is_held, initial=0)
    return jnp.nan_to_num(level, posinf=0)


def _solve_and_test(
    problem: StandardForm,
    size: int,
    is_twin: Array | None,
    lam: Array,
    is_rough: Array,
    max_steps: Array,
    guess: _Knot,
    spare: Matrix | None,
) -> _Attempt:
    """Widen the subset until no other column would move. It is not done if it ran out of room."""
    penalty = problem.penalty.times(lam)
    if is_twin is None:
        coef, steps, is_unbounded = _solve(problem, lam, is_rough, guess.coef, max_steps)
        knot = _Knot(coef, problem.correlation(coef))
        return _Attempt(knot, penalty.is_free(coef), None, steps, jnp.array(True), is_unbounded)

    def wanted_at(knot: _Knot) -> Array:
        is_close = (penalty.pressure(*knot) > -_MARGIN * penalty.l1) & ~is_twin
        return is_close | penalty.is_free(knot.coef) | (knot.coef != 0)

    def attempt(state: _Attempt) -> _Attempt:
        slots = _slots(problem, size, state.is_wanted)
        subset, columns = _restrict(problem, slots, state.spare)
        start = take(state.knot.coef, columns)
        coef, steps, is_unbounded = _solve(subset, lam, is_rough, start, max_steps - state.steps)
        knot = _Knot(
            jnp.zeros_like(guess.coef).at[columns].set(coef, mode="drop"),
            problem.design.correlate(subset.residual(coef)),
        )
        is_missed = ~state.is_wanted & (penalty.pressure(*knot) > allowance(problem, coef) / 2)
        steps += state.steps
        is_done = ~is_missed.any() | is_rough | is_unbounded | (steps >= max_steps)
        is_wanted = state.is_wanted | wanted_at(knot) | is_missed
        return _Attempt(knot, is_wanted, subset.design.X, steps, is_done, is_unbounded)

    def unfinished(state: _Attempt) -> Array:
        return ~state.is_done & (state.is_wanted[: problem.design.X.shape[1]].sum() <= size)

    no = jnp.array(False)
    start = _Attempt(guess, wanted_at(guess), spare, jnp.zeros((), int), no, no)
    return while_loop(unfinished, attempt, start)


def _slots(problem: StandardForm, size: int, is_wanted: Array) -> Array:
    """The wanted columns of X, and then indices that are past the end, also of an intercept."""
    p = problem.design.X.shape[1]
    return jnp.nonzero(is_wanted[:p], size=size, fill_value=p + 1)[0]


def _restrict(problem: Any, slots: Array, spare: Matrix | None) -> tuple[StandardForm, Array]:
    """The problem when all other columns are at zero, and the columns that it has."""
    subset = dataclasses.replace(problem, design=problem.design.subset(slots, spare))
    if isinstance(problem, Generalized):
        columns = jnp.append(slots, problem.design.X.shape[1])
    else:
        columns, subset = slots, dataclasses.replace(subset, moment=take(problem.moment, slots))
    return dataclasses.replace(subset, penalty=problem.penalty.take(columns)), columns


def _solve(
    problem: StandardForm, lam: Array, is_rough: Array, coef: Array, max_steps: Array
) -> tuple[Array, Array, Array]:
    """The coefficients, the steps, and whether there is no minimum."""
    if isinstance(problem, Generalized):
        inner = newton.Inner(_solve_model)
        start = newton.begin(problem, inner, lam, coef)
        end, _, steps, is_unbounded = newton.finish(problem, inner, lam, start, max_steps)
        return end.coef, steps, is_unbounded
    fraction = jnp.where(is_rough, _ROUGH, 0).astype(coef.dtype)
    coef, _, steps = solve_by_faces(problem, lam, coef, max_steps, fraction)
    return coef, steps, jnp.array(False)


def _solve_model(
    model: LeastSquares, lam: Array, _: None, coef: Array, max_steps: Array
) -> tuple[None, Array, Array]:
    curvatures = jnp.maximum(model.design.squared_lengths(), epsilon(coef))
    end = solve_by_faces(model, lam, coef, max_steps, None, curvatures)
    return None, end.coef, end.steps
