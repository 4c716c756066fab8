"""Classify an optimizer by running it on synthetic gradients."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from jax.flatten_util import ravel_pytree

from jaxpen.numerics.context import with_tracing_context
from jaxpen.numerics.control_flow import scan
from jaxpen.numerics.pytrees import is_traced
from jaxpen.optimizers.metric import measure_step, start_metric

_STEPS = 8
_AGREEMENT = 0.02  # Loose enough for a momentum that is kept in bfloat16.
_WINDOW = 64  # Consecutive steps from each start, which covers gradient accumulation.
_MAX_STARTS = 1024
_MAX_PROBED_VALUES = 2**20

DRIFTS = (
    "This optimizer moves even where the gradient is zero (weight decay or added noise), so it "
    "would not find the minimizer. Use one without that: a rho below 1 adds a ridge term."
)
HAS_NO_METRIC = (
    "This optimizer's step is not a momentum times a scaling of each coordinate, as that of SGD, "
    "Adam, RMSprop or Adagrad is. No threshold gives the right minimizer with it."
)


class Behaviour(NamedTuple):
    drifts: bool
    has_metric: bool


@with_tracing_context
def observe(optimizer: optax.GradientTransformation, params: Any) -> Behaviour | None:
    """None if the optimizer's own settings are being traced, so that nothing can be read."""
    rng = np.random.default_rng(0)
    with jax.ensure_compile_time_eval():
        template = _choose_template(optimizer, params)
        if template is None:  # A line search asks for the objective itself.
            return Behaviour(drifts=False, has_metric=False)
        ones, unravel = ravel_pytree(template)
        start, *draws = rng.uniform(0.5, 2, (1 + _STEPS, len(ones))).astype("f4")
        counts = _choose_step_counts(len(ones))
        drifts, moves = _scan_schedules(optimizer, unravel(start), counts)
        if is_traced(drifts):
            return None

        signs = rng.choice([-1, 1], (_STEPS, len(ones))).astype("f4")
        gradients, thirds = np.stack(draws) * signs, rng.integers(3, size=signs.shape)
        sequences = [
            gradients,
            np.tile(gradients[0], (_STEPS, 1)),
            *(np.concatenate([gradients[:-1], scale * gradients[-1:]]) for scale in (1e-8, 1e-12)),
            *(np.where(thirds == k, -gradients, gradients) for k in range(3)),
        ]
        run = functools.partial(_run, optimizer, counts[np.argmax(moves)], unravel(start), unravel)
        updates, step_sizes = jax.device_get(jax.jit(jax.vmap(run))(np.stack(sequences)))

    # With the gradients' sizes fixed, the updates must be linear in their signs.
    has_metric = _agree(updates[0], updates[4:].sum(axis=0))
    has_metric &= _agree(updates[1], -step_sizes[1] * gradients[0])
    # The step size of a sign step, as in Lion, grows without bound as the gradient vanishes.
    # That of a clipped step levels off.
    small, tiny = np.abs(step_sizes[2:4, -1]).max(axis=1)
    return Behaviour(bool(np.any(np.asarray(drifts))), has_metric and bool(tiny <= 100 * small))


def _choose_template(optimizer: optax.GradientTransformation, params: Any) -> Any:
    """Return parameters of at most 4 entries an axis, or of their real shapes if it needs those.

    Return None if `update` fails for both, which means that it needs further arguments.
    """
    for limit in (4, math.inf):
        template = jax.tree.map(
            lambda leaf, limit=limit: np.ones([min(size, limit) for size in jnp.shape(leaf)], "f4"),
            params,
        )
        try:
            updates, _ = jax.eval_shape(
                lambda p: optimizer.update(p, optimizer.init(p), p), template
            )
        except TypeError, ValueError, IndexError:
            continue
        if jax.tree.map(jnp.shape, updates) == jax.tree.map(jnp.shape, template):
            return template
    return None


def _choose_step_counts(size: int) -> np.ndarray:
    """Return ascending step counts from 0: consecutive windows, and then geometric spacing."""
    half = max(min(_MAX_PROBED_VALUES // max(size, 1), _MAX_STARTS) // 2, 2)
    later = np.geomspace(half * _WINDOW, 2**30, half)
    return np.concatenate([_WINDOW * np.arange(half), later]).astype(np.int32)


def _init_at(optimizer: optax.GradientTransformation, params: Any, count: Any) -> Any:
    """Return the initial state with every step counter advanced to `count`."""

    def advance(leaf: Any) -> Any:
        is_counter = jnp.ndim(leaf) == 0 and getattr(leaf, "dtype", None) == jnp.int32
        return leaf + count if is_counter else leaf

    return jax.tree.map(advance, optimizer.init(params))


def _scan_schedules(
    optimizer: optax.GradientTransformation, params: Any, counts: np.ndarray
) -> tuple[Array, Array]:
    """Return masks of the `counts` from which a zero gradient, and a unit one, cause a move."""

    def has_update(updates: Any) -> Array:
        return jnp.any(jnp.abs(ravel_pytree(updates)[0]) > 0)

    def take_step(state: Any, _: None) -> tuple[Any, Array]:
        updates, state = optimizer.update(optax.tree.zeros_like(params), state, params)
        return state, has_update(updates)

    def probe(count: Array) -> tuple[Array, Array]:
        state = _init_at(optimizer, params, count)
        updates, _ = optimizer.update(optax.tree.ones_like(params), state, params)
        return scan(take_step, state, length=_WINDOW)[1].any(), has_update(updates)

    masks: tuple[Array, Array] = jax.jit(jax.vmap(probe))(counts)
    return masks


def _run(
    optimizer: optax.GradientTransformation,
    count: int,
    params: Any,
    unravel: Callable[[Any], Any],
    gradients: Array,
) -> tuple[Array, Array]:
    """The updates and the measured step sizes, one row for each row of `gradients`."""

    def take_step(carry: Any, gradient: Array) -> tuple[Any, tuple[Array, Array]]:
        params, state, metric = carry
        step_sizes, metric = measure_step(optimizer, state, metric, unravel(gradient))
        updates, state = optimizer.update(unravel(gradient), state, params)
        row = ravel_pytree(updates)[0], ravel_pytree(step_sizes)[0]
        return (optax.apply_updates(params, updates), state, metric), row

    state = _init_at(optimizer, params, count)
    carry = params, state, start_metric(optimizer, state, params)
    return scan(take_step, carry, gradients)[1]


def _agree(first: Any, second: Any) -> bool:
    return bool(np.abs(first - second).max() <= _AGREEMENT * np.abs(first).max())
