"""First-order methods on their own: FISTA, or the user's optax optimizer."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import jax.numpy as jnp
import optax
from jax import Array

from jaxpen.certificate import certify
from jaxpen.least_squares import LeastSquares
from jaxpen.numerics.control_flow import while_loop
from jaxpen.numerics.products import dot
from jaxpen.numerics.pytrees import select
from jaxpen.numerics.rounding import epsilon, largest
from jaxpen.optimizers.identity import Optimizer
from jaxpen.optimizers.thresholded import fista, thresholded
from jaxpen.penalties.elastic_net import ElasticNet
from jaxpen.solvers.descent import Descent, descend, prox_of, safe_step_size, settle
from jaxpen.solvers.progress import Progress

_WINDOW = 50  # Long enough that a momentum's overshoot is over before it is judged.
_LONGEST_STEP = 32  # In plain gradient steps. A momentum of 0.9 is unstable beyond 38.
_MOST_SETBACKS = 24


def solve_iteratively(
    problem: LeastSquares, progress: Progress, tol: Array | None, optimizer: Optimizer | None
) -> Progress:
    """Go down to a gap of `tol`, or by default until rounding ends all progress."""
    step_size = safe_step_size(problem)

    def next_lam(progress: Progress) -> Progress:
        index = progress.next_index
        lam, budget = progress.lams[index], progress.steps_left(index)
        coef, end = iterate(
            problem, optimizer, step_size, tol, lam, progress.start, budget, progress.history
        )
        excess = problem.penalty.times(lam).excess(coef, problem.correlation(coef))
        progress = progress.record(index, coef, excess, end.steps, done=True).resume_from(coef)
        return dataclasses.replace(progress, history=end.history)

    return while_loop(lambda progress: progress.pending.any(), next_lam, progress)


def iterate(
    problem: LeastSquares,
    optimizer: Optimizer | None,
    step_size: Array,
    tol: Array | None,
    lam: Array,
    coef: Array,
    max_steps: Array,
    history: Array | None,
) -> tuple[Array, Descent]:
    """Solve at one lambda, with FISTA if there is no `optimizer`."""
    penalty = problem.penalty.times(lam)

    def assess(state: Descent) -> tuple[Array, Array]:
        coef = settle(penalty, state, step_size)
        correlation = problem.correlation(coef)
        objective = problem.loss(coef, correlation) + penalty.value(coef)
        return objective, certify(problem, lam, coef, correlation).gap

    def is_done(state: Descent) -> Array:
        # A step that is smaller than the spacing of floats no longer moves a coefficient.
        floor = problem.noise(state.coef) + epsilon(lam) * largest(state.coef) / step_size
        at_floor = penalty.violation(state.coef, state.correlation) <= floor
        return at_floor if tol is None else at_floor | (assess(state)[1] <= tol)

    def note(state: Descent) -> Array | None:
        if state.history is None:
            return None
        return state.history.at[state.steps - 1].set(jnp.stack(assess(state)))

    def run(transformation: Any, start: Descent, max_steps: Array) -> Descent:
        return descend(problem, transformation, start, max_steps, is_done, note)

    def transformation(brake: Array | float) -> optax.GradientTransformation:
        if optimizer is None:
            return fista(prox_of(penalty), step_size)
        if optimizer.has_metric:
            longest = brake * _LONGEST_STEP * step_size
            return thresholded(optimizer.transformation, prox_of(penalty), longest=longest)
        return optax.chain(_on_whole_objective(optimizer, problem, penalty), optax.scale(brake))

    start = Descent.begin(problem, transformation(1.0), coef)
    start = start._replace(history=history)
    if optimizer is None:
        end = run(transformation(1.0), start, max_steps)
    else:
        end = _with_brakes(run, transformation, penalty, start, max_steps)
    return settle(penalty, end, step_size), end


class _Braking(NamedTuple):
    descent: Descent
    brake: Array
    setbacks: Array
    has_stopped: Array


def _with_brakes(
    run: Callable[[Any, Descent, Array], Descent],
    transformation: Callable[[Array], optax.GradientTransformation],
    penalty: ElasticNet,
    start: Descent,
    max_steps: Array,
) -> Descent:
    """Undo any stretch of steps that gains nothing, and halve the longest step allowed.

    At a constant rate Adam circles the minimizer for ever, and SGD may diverge.
    """

    def unfinished(state: _Braking) -> Array:
        return ~state.has_stopped & (state.setbacks < _MOST_SETBACKS)

    def one_window(state: _Braking) -> _Braking:
        before = state.descent
        limit = jnp.minimum(before.steps + _WINDOW, max_steps)
        after = run(transformation(state.brake), before, limit)
        gain = penalty.gain(before.coef, after.coef, (before.correlation + after.correlation) / 2)
        is_done = after.steps < limit
        has_gained = is_done | (gain > 0)
        undone = before._replace(steps=after.steps, history=after.history)
        return _Braking(
            descent=select(has_gained, after, undone),
            brake=jnp.where(has_gained, jnp.minimum(1.1 * state.brake, 1), state.brake / 2),
            setbacks=jnp.where(has_gained, 0, state.setbacks + 1),
            has_stopped=is_done | (after.steps >= max_steps),
        )

    state = _Braking(start, jnp.ones((), start.coef.dtype), jnp.zeros((), int), jnp.array(False))
    return while_loop(unfinished, one_window, state).descent


def _on_whole_objective(
    optimizer: Optimizer, problem: LeastSquares, penalty: ElasticNet
) -> optax.GradientTransformation:
    """For a smooth problem: give the optimizer the ridge term too, and values for a line search."""

    def update(loss_gradient: Any, state: Any, coef: Any = None) -> tuple[Any, Any]:
        gradient = ~penalty.is_pinned * (loss_gradient + penalty.l2 * coef)

        def rise(trial: Array) -> Array:
            """Measured from `coef`, or a line search would lose half the digits."""
            move = ~penalty.is_pinned * (trial - coef)
            return dot(move, gradient + (problem.curvature(move) + penalty.l2 * move) / 2)

        extra = {"value": jnp.zeros((), coef.dtype), "grad": gradient, "value_fn": rise}
        return optimizer.transformation.update(gradient, state, coef, **extra)

    return optax.GradientTransformation(optimizer.transformation.init, update)
