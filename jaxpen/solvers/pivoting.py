"""Active-set steps: the simplex method for quadratic programs, on a `Tableau`.

Each step takes the column that gains most, and moves it and the support together to their joint
minimum. If a coefficient meets zero or a bound first, the move ends there and that column leaves.
The objective never rises, and a column that depends on the support is swapped in, not added, so
ties and duplicates need no special care.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxpen.numerics.control_flow import while_loop
from jaxpen.penalties.elastic_net import ElasticNet
from jaxpen.solvers.tableau import Tableau


class Walk(NamedTuple):
    tableau: Tableau
    coef: Array
    outlook: Array
    """Once the support is at its minimum: its coefficients, and the force on every other column."""
    pull: Array
    """The part of that force which the penalty does not balance."""
    is_finished: Array
    steps: Array


def walk(
    tableau: Tableau,
    penalty: ElasticNet,
    coef: Array,
    outlook: Array,
    noise: Array,
    max_steps: Array,
) -> Walk:
    """Minimize the tableau's model of the objective, or stop early when its queue is full."""

    def unbalanced(tableau: Tableau, coef: Array, outlook: Array) -> Array:
        pull = outlook - jnp.clip(outlook, *penalty.slopes(coef))
        return jnp.where(tableau.swept | (jnp.abs(pull) <= noise), 0, pull)

    def unfinished(state: Walk) -> Array:
        return ~state.is_finished & ~state.tableau.is_full & (state.steps < max_steps)

    def take_step(state: Walk) -> Walk:
        tableau, coef, outlook, fell_short = _step(state, penalty)
        pull = unbalanced(tableau, coef, outlook)
        return Walk(tableau, coef, outlook, pull, ~fell_short & ~pull.any(), state.steps + 1)

    # Most walks keep their support, and a whole step would cost several times this test.
    pull, (low, high) = unbalanced(tableau, coef, outlook), penalty.piece(tableau.side)
    is_direct = jnp.all(jnp.where(tableau.swept, (low < outlook) & (outlook < high), pull == 0))
    coef = jnp.where(is_direct & tableau.swept, outlook, coef)
    start = Walk(tableau, coef, outlook, pull, is_direct, is_direct.astype(int))
    return while_loop(unfinished, take_step, start)


def _step(state: Walk, penalty: ElasticNet) -> tuple[Tableau, Array, Array, Array]:
    tableau, coef, outlook, pull, _, _ = state
    positions = jnp.arange(len(coef))
    flat = tableau.flat

    entering = jnp.argmax(pull**2 / jnp.maximum(tableau.diagonal, flat))
    is_entering = (positions == entering) & (pull != 0)
    column = tableau.column(entering)
    curvature = column[entering]
    advance = pull[entering] / jnp.maximum(curvature, flat)
    side = jnp.where(is_entering, jnp.sign(jnp.where(coef == 0, pull, coef)), tableau.side)
    direction = jnp.where(tableau.swept, outlook - advance * column - coef, is_entering * advance)

    low, high = penalty.piece(side)
    wall = jnp.where(direction > 0, high, low)
    room = jnp.where(direction == 0, jnp.inf, (wall - coef) / direction)
    blocking = jnp.argmin(room)
    is_blocked = room[blocking] <= 1
    # A flat direction that meets no wall cannot really lead downhill: its pull was rounding.
    is_void = ~is_blocked & (advance != 0) & (curvature <= flat)
    fraction = jnp.where(is_void, 0, jnp.clip(room[blocking], 0, 1))
    coef = jnp.clip(coef + fraction * direction, low, high)
    coef = jnp.where(is_blocked & (positions == blocking), wall, coef)
    outlook -= fraction * advance * column

    leaves = is_blocked & tableau.swept[blocking]
    enters = ~is_blocked & (advance != 0) & (curvature > flat)
    pivot = jnp.where(is_blocked, blocking, entering)
    column = tableau.column(pivot)
    reaction = jnp.where(leaves, (coef[pivot] - outlook[pivot]) / column[pivot], 0)
    at_pivot = jnp.where(enters, coef, penalty.l1 * side + reaction)
    is_settled = (positions == pivot) & (leaves | (~is_blocked & is_entering))
    outlook = jnp.where(is_settled, at_pivot, outlook + reaction * column)
    tableau = tableau.sweep(pivot, column, jnp.where(enters, side[pivot], 0), enters | leaves)
    return tableau, coef, outlook, is_blocked | is_void
