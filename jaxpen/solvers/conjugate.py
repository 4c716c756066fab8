"""Conjugate gradients: linear systems from products alone."""

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxpen.numerics.control_flow import while_loop
from jaxpen.numerics.products import dot
from jaxpen.numerics.rounding import positive_or_one

Operator = Callable[[Array], Array]


class Conjugate(NamedTuple):
    solution: Array
    residual: Array
    direction: Array
    energy: Array
    """The residual's squared length under the preconditioner."""
    gain: Array
    """How far the last step lowered the quadratic."""
    total_gain: Array
    steps: Array


def conjugate_gradients(
    multiply: Operator, rhs: Array, preconditioner: Array, goes_on: Callable[[Conjugate], Array]
) -> Conjugate:
    """Start from zero. Where the diagonal `preconditioner` is zero, the solution stays there."""

    def take_step(state: Conjugate) -> Conjugate:
        product = multiply(state.direction)
        curvature = dot(state.direction, product)
        length = jnp.where(curvature > 0, state.energy / positive_or_one(curvature), 0)
        residual = state.residual - length * product
        energy, gain = dot(residual, preconditioner * residual), length * state.energy / 2
        return Conjugate(
            solution=state.solution + length * state.direction,
            residual=residual,
            direction=preconditioner * residual + energy / state.energy * state.direction,
            energy=energy,
            gain=gain,
            total_gain=state.total_gain + gain,
            steps=state.steps + 1,
        )

    def unfinished(state: Conjugate) -> Array:
        return (state.energy > 0) & ((state.gain > 0) | (state.steps == 0)) & goes_on(state)

    direction, zero = preconditioner * rhs, jnp.zeros((), rhs.dtype)
    start = Conjugate(
        jnp.zeros_like(rhs), rhs, direction, dot(rhs, direction), zero, zero, jnp.zeros((), int)
    )
    return while_loop(unfinished, take_step, start)
