"""An optimizer's step followed by a proximal map, and the acceleration that makes it FISTA."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array

from jaxpen.numerics.context import with_tracing_context
from jaxpen.optimizers.metric import measure_step, start_metric

Prox = Callable[[Any, Any, Array], Any]
"""From a point, the step sizes and the number of steps so far, to the proximal point."""


class ThresholdedState(NamedTuple):
    n_steps: Array
    inner: Any
    metric: Any


def thresholded(
    optimizer: optax.GradientTransformation,
    prox: Prox,
    step_size: Array | None = None,
    longest: Array | None = None,
) -> optax.GradientTransformationExtraArgs:
    """Apply `prox` in the optimizer's own metric, which is measured unless `step_size` is given.

    `longest` caps the step size of each coordinate of a single array.
    """
    optimizer = optax.with_extra_args_support(optimizer)

    @with_tracing_context
    def init(params: Any) -> ThresholdedState:
        inner = optimizer.init(params)
        metric = start_metric(optimizer, inner, params) if step_size is None else None
        return ThresholdedState(jnp.zeros((), jnp.int32), inner, metric)

    @with_tracing_context
    def update(
        gradient: Any, state: Any, params: Any = None, **extra: Any
    ) -> tuple[Any, ThresholdedState]:
        if params is None:
            raise ValueError("A proximal step needs the parameters: update(grads, state, params).")
        step_sizes: Any = step_size
        metric = None
        if step_size is None:
            step_sizes, metric = measure_step(optimizer, state.inner, state.metric, gradient)
        updates, inner = optimizer.update(gradient, state.inner, params, **extra)
        if longest is not None:
            damping = longest / jnp.maximum(step_sizes, longest)
            updates, step_sizes = damping * updates, damping * step_sizes
        landed = prox(optax.apply_updates(params, updates), step_sizes, state.n_steps)
        n_steps = jnp.asarray(optax.safe_increment(state.n_steps))
        return jax.tree.map(jnp.subtract, landed, params), ThresholdedState(n_steps, inner, metric)

    return optax.GradientTransformationExtraArgs(init, update)


class MomentumState(NamedTuple):
    iterate: Array
    """The latest proximal point. The parameters run ahead of it."""
    age: Array
    """Steps since the last restart."""


def nesterov_with_restarts() -> optax.GradientTransformation:
    """Extrapolate along the last move, and start afresh whenever that points uphill."""

    def init(params: Any) -> MomentumState:
        return MomentumState(params, jnp.zeros((), params.dtype))

    def update(updates: Any, state: Any, params: Any = None) -> tuple[Array, MomentumState]:
        iterate = params + updates
        move = iterate - state.iterate
        age = jnp.where(jnp.sum(updates * move) < 0, 0, state.age)
        return updates + age / (age + 3) * move, MomentumState(iterate, age + 1)

    return optax.GradientTransformation(init, update)


def fista(prox: Prox, step_size: Array) -> optax.GradientTransformationExtraArgs:
    return optax.chain(thresholded(optax.sgd(step_size), prox, step_size), nesterov_with_restarts())
