"""What one solver hands to the next."""

import dataclasses
from typing import Any

import jax.numpy as jnp
from jax import Array

from jaxpen.certificate import LOOSEST_FLOOR, allowance
from jaxpen.least_squares import LeastSquares
from jaxpen.numerics.batching import once_if, over_lanes
from jaxpen.numerics.pytrees import pytree
from jaxpen.penalties.elastic_net import ElasticNet


@pytree
class Progress:
    """A path in the making. A solver works on the pending lambdas, and may leave some."""

    lams: Array
    """(K,)."""
    order: Array
    """Their indices, from the largest down. Zero is first, as ridge fits are no start for it."""
    coef: Array
    """(K, p). A row is zero until it is written, which happens once."""
    excess: Array
    """(K,), the largest force that the penalty leaves unbalanced, over all columns."""
    pending: Array
    is_unbounded: Array
    """Whether the objective turned out to have no minimum."""
    n_iter: Array
    start: Array
    """(p,), the best guess at the next solution."""
    max_iter: Array
    """For each lambda, over all solvers."""
    history: Array | None
    """If wanted, a row for each step with its objective and its gap."""

    @property
    def next_index(self) -> Array:
        return self.upcoming(jnp.zeros((), int))

    def upcoming(self, distance: Array) -> Array:
        """The index of the lambda that is `distance` places after the first pending one."""
        return self.order.at[jnp.argmax(self.pending[self.order]) + distance].get(mode="clip")

    def next_block(self, size: int, span: Array | None = None) -> tuple[Array, Array]:
        """Indices that repeat after `span` or the path's end, and the same with repeats voided."""
        distance = jnp.arange(size)
        index = self.upcoming(distance if span is None else jnp.minimum(distance, span - 1))
        return index, jnp.where(jnp.diff(index, prepend=-1) == 0, len(self.lams), index)

    def n_free(self, penalty: ElasticNet) -> Array:
        """How many columns of `start` are neither zero nor on a bound."""
        return jnp.sum(penalty.is_free(self.start) & (self.start != 0))

    def steps_left(self, index: Array) -> Array:
        """Zero unless it is pending. Under `vmap`, finished elements still run the loop bodies."""
        return jnp.where(self.pending[index], self.max_iter - self.n_iter[index], 0)

    def record(
        self,
        index: Array,
        coef: Array,
        excess: Array,
        steps: Array,
        done: Array | bool,
        is_unbounded: Array | bool = False,
    ) -> Progress:
        """Store an attempt at one lambda."""
        progress, row = self._tally(index, excess, steps, done, is_unbounded)
        return dataclasses.replace(progress, coef=self.coef.at[row].set(coef, mode="drop"))

    def record_block(
        self, index: Array, columns: Array, coefs: Array, *outcome: Array | bool
    ) -> Progress:
        """Store attempts that differ from `start` only in `columns`. The rest is as in `record`."""
        progress, rows = self._tally(index, *outcome)
        others = self.start.at[columns].set(0, mode="drop")
        coef = once_if(
            over_lanes(others.any()), lambda coef: coef.at[rows].set(others, mode="drop"), self.coef
        )
        coef = coef.at[rows[:, None], columns].set(coefs, mode="drop")
        return dataclasses.replace(progress, coef=coef)

    def _tally(
        self, index: Array, excess: Any, steps: Any, done: Any, is_unbounded: Any
    ) -> tuple[Progress, Array]:
        """Also returns the rows of `coef` to write. An index past the end is ignored."""
        is_open = self.pending.at[index].get(mode="fill", fill_value=False)
        spent = self.n_iter.at[index].get(mode="clip") + steps.astype(self.n_iter.dtype)
        is_final = is_open & (done | (spent >= self.max_iter))
        attempted, final = (jnp.where(flag, index, len(self.lams)) for flag in (is_open, is_final))
        progress = dataclasses.replace(
            self,
            excess=self.excess.at[final].set(excess, mode="drop"),
            pending=self.pending.at[final].set(False, mode="drop"),
            is_unbounded=self.is_unbounded.at[final].set(is_unbounded, mode="drop"),
            n_iter=self.n_iter.at[attempted].set(spent, mode="drop"),
        )
        return progress, final

    def resume_from(self, coef: Array) -> Progress:
        return dataclasses.replace(self, start=coef)

    def propose(
        self, problem: LeastSquares, coef: Array, correlation: Array, eligible: Array
    ) -> Progress:
        """Accept those of a direct method's (K, p) answers that pass the KKT test."""
        excess = problem.penalty.times(self.lams).excess(coef, correlation)
        is_feasible = jnp.all(problem.penalty.clip(coef) == coef, axis=-1)
        rounding = allowance(problem, coef)
        is_optimal = is_feasible & (excess <= rounding) & (rounding < LOOSEST_FLOOR)
        accepted = self.pending & eligible & is_optimal
        return dataclasses.replace(
            self,
            coef=jnp.where(accepted[:, None], coef, self.coef),
            excess=jnp.where(accepted, excess, self.excess),
            pending=self.pending & ~accepted,
            n_iter=self.n_iter + accepted,
        )
