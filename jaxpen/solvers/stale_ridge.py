"""Solve on the support with a tableau whose ridge term belongs to another lambda.

Conjugate gradients, preconditioned by the tableau. The two Hessians differ by a known diagonal, so
a step takes one product with the tableau and none with the Gram matrix. A lasso needs one step.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxpen.numerics.control_flow import while_loop
from jaxpen.numerics.rounding import largest, positive_or_one
from jaxpen.solvers.tableau import Tableau


class _State(NamedTuple):
    response: Array
    residual: Array
    load: Array
    """The force to which `direction` is the tableau's response."""
    direction: Array
    energy: Array
    steps: Array


def respond(
    tableau: Tableau, surplus: Array, force: Array, goal: Array, max_steps: Array
) -> tuple[Array, Array]:
    """`tableau.multiply(force)` as if its Hessian's diagonal were lower by `surplus`.

    Only the support's entries of `force` count. Also returns the number of products.
    """
    surplus, force = (jnp.where(tableau.swept, each, 0) for each in (surplus, force))

    def unfinished(state: _State) -> Array:
        is_rough = (largest(state.residual) > goal) & (state.steps < max_steps)
        return is_rough | (state.steps == 0)

    def take_step(state: _State) -> _State:
        steepest = tableau.multiply(state.residual)
        energy = -jnp.sum(state.residual * steepest)
        carried = energy / positive_or_one(state.energy)
        load = state.residual + carried * state.load
        direction = steepest + carried * state.direction
        true_load = load + surplus * direction
        curvature = -jnp.sum(true_load * direction)
        length = jnp.where(curvature > 0, energy / curvature, 1)
        response = state.response + length * direction
        residual = state.residual - length * true_load
        return _State(response, residual, load, direction, energy, state.steps + 1)

    zeros = jnp.zeros_like(force)
    start = _State(zeros, force, zeros, zeros, jnp.ones_like(goal), jnp.zeros((), int))
    end = while_loop(unfinished, take_step, start)
    return end.response, end.steps
