"""The loop that runs an optax transformation."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax.numpy as jnp
import optax
from jax import Array

from jaxpen.least_squares import LeastSquares
from jaxpen.numerics.control_flow import fori_loop, while_loop
from jaxpen.numerics.rounding import positive_or_one
from jaxpen.optimizers.thresholded import Prox
from jaxpen.penalties.elastic_net import ElasticNet


class Descent(NamedTuple):
    coef: Array
    correlation: Array
    optimizer_state: Any
    steps: Array
    history: Any = None

    @staticmethod
    def begin(
        problem: LeastSquares, optimizer: optax.GradientTransformation, coef: Array
    ) -> Descent:
        return Descent(coef, problem.correlation(coef), optimizer.init(coef), jnp.zeros((), int))


def descend(
    problem: LeastSquares,
    optimizer: optax.GradientTransformation,
    start: Descent,
    max_steps: Array,
    is_done: Callable[[Descent], Array],
    note: Callable[[Descent], Any] = lambda _: None,
) -> Descent:
    """Step until `is_done`. `note` gives the history after each step."""

    def take_step(state: Descent) -> Descent:
        updates, inner = optimizer.update(-state.correlation, state.optimizer_state, state.coef)
        coef = state.coef + updates
        state = Descent(coef, problem.correlation(coef), inner, state.steps + 1, state.history)
        return state._replace(history=note(state))

    return while_loop(lambda state: (state.steps < max_steps) & ~is_done(state), take_step, start)


def settle(penalty: ElasticNet, state: Descent, step_size: Array) -> Array:
    """Momentum carries the parameters past zeros and bounds. A plain step puts them back."""
    settled = penalty.prox(state.coef + step_size * state.correlation, step_size)
    return jnp.where(state.steps > 0, settled, state.coef)


def prox_of(penalty: ElasticNet) -> Prox:
    return lambda point, step_sizes, _: penalty.prox(point, step_sizes)


def safe_step_size(problem: LeastSquares, n_products: int = 40) -> Array:
    """The inverse of the largest curvature, by power iteration.

    FISTA is stable up to 4/3 of that step, which covers what few products fail to find.
    """

    def multiply(_: int, state: tuple[Array, Array]) -> tuple[Array, Array]:
        product = problem.curvature(state[0])
        length = jnp.linalg.norm(product)
        return product / positive_or_one(length), length

    # Irrational spacing keeps the start from being orthogonal to a structured eigenvector.
    positions = jnp.arange(problem.moment.shape[-1], dtype=problem.moment.dtype)
    start = jnp.cos(positions**1.5) + 0.1
    _, curvature = fori_loop(0, n_products, multiply, (start, jnp.zeros((), start.dtype)))
    return 1 / jnp.maximum(1.05 * curvature, 1)
