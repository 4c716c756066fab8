"""A fixed number of slots that hold the columns which matter now, and their Gram matrix."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxpen.designs.gathered import Gathered
from jaxpen.generalized import StandardForm
from jaxpen.numerics.control_flow import while_loop
from jaxpen.numerics.memory import require_memory
from jaxpen.numerics.order_statistics import top
from jaxpen.numerics.products import dot, inner
from jaxpen.solvers.tableau import Tableau, set_rows_and_columns

TILE = 32
"""Columns are exchanged this many at a time."""

_URGENT = 8  # Above any other priority.


class WorkingSet(NamedTuple):
    columns: Array
    """(m,), the column in each slot, or p if it is empty."""
    vectors: Array
    gram: Array
    outside: Array
    """What all the other columns contribute to the fitted values."""
    tableau: Tableau

    @staticmethod
    def empty(p: int, size: int, lam: Array, fitted: Array) -> WorkingSet:
        n_bytes = size * (3 * size + len(fitted)) * lam.dtype.itemsize
        require_memory(n_bytes, f"A working set of {size:,} columns of {len(fitted):,} rows")
        gram = jnp.zeros((size, size), lam.dtype)
        return WorkingSet(
            columns=jnp.full(size, p, jnp.int32),
            vectors=jnp.zeros((size, len(fitted)), lam.dtype),
            gram=gram,
            outside=fitted,
            tableau=Tableau.unswept(gram, jnp.zeros(size, lam.dtype), lam),
        )

    def restrict(self, problem: StandardForm) -> StandardForm:
        penalty = problem.penalty.take(self.columns)
        return problem.restricted(Gathered(self.vectors), penalty, self.outside, self.gram)


def take(values: Array, index: Array, fill: float = 0) -> Array:
    return values.at[index].get(mode="fill", fill_value=fill)


class _Exchange(NamedTuple):
    held: WorkingSet
    outside: Array
    """(p,), the priority of each candidate."""
    inside: Array
    """(m,), the priority of each slot's present column."""
    wants_more: Array
    n_tiles: Array


def admit(
    problem: StandardForm, held: WorkingSet, coef: Array, priority: Array, violates: Array
) -> WorkingSet:
    """Exchange the least wanted columns for more wanted ones, for as long as `priority > 0`.

    Swept columns stay. Some of those that `violates` marks always get in.
    """
    size, p = len(held.columns), len(coef)
    at_once = max(size // 2, TILE) if problem.design.X.gathers_slowly else TILE
    priority = priority.astype(jnp.float32)

    def exchange_tile(state: _Exchange) -> _Exchange:
        urgency = jnp.where(violates & (state.n_tiles == 0), _URGENT, 0)
        best, incoming = top(state.outside + urgency.astype(jnp.float32), at_once)
        negated_worst, slots = top(-state.inside, at_once)
        swaps = best > -negated_worst
        slots = jnp.where(swaps, slots, size)
        return _Exchange(
            held=_exchange(problem, state.held, coef, slots, jnp.where(swaps, incoming, p)),
            outside=state.outside.at[incoming].set(-jnp.inf),
            inside=state.inside.at[slots].set(jnp.inf, mode="drop"),
            wants_more=swaps[-1] & (best[-1] > 0),
            n_tiles=state.n_tiles + 1,
        )

    start = _Exchange(
        held=held._replace(tableau=held.tableau.flush()),
        outside=priority.at[held.columns].set(-jnp.inf, mode="drop"),
        inside=jnp.where(held.tableau.swept, jnp.inf, take(priority, held.columns, -jnp.inf)),
        wants_more=jnp.array(True),
        n_tiles=jnp.zeros((), int),
    )
    return while_loop(lambda state: state.wants_more, exchange_tile, start).held


def _exchange(
    problem: StandardForm, held: WorkingSet, coef: Array, slots: Array, incoming: Array
) -> WorkingSet:
    outgoing = take(held.columns, slots, len(coef))
    outgoing = jnp.where(take(coef, outgoing) == 0, len(coef), outgoing)  # No need to read those.
    new_vectors = problem.design.columns(incoming)
    returned = dot(take(coef, incoming), new_vectors)
    handed_over = dot(take(coef, outgoing), problem.design.columns(outgoing))
    vectors = held.vectors.at[slots].set(new_vectors, mode="drop")
    products = inner(new_vectors, vectors)
    return WorkingSet(
        columns=held.columns.at[slots].set(incoming, mode="drop"),
        vectors=vectors,
        gram=set_rows_and_columns(held.gram, slots, products),
        outside=held.outside + (handed_over - returned),
        tableau=held.tableau.replace_columns(slots, products, take(problem.penalty.l2, incoming)),
    )
