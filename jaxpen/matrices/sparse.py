"""A sparse matrix, with each column cut into runs of a few entries.

Runs of one length make a product a few vectorized gathers. A column wastes less than one run,
so skewed data costs no more than even data.
"""

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxpen.matrices.matrix import Matrix, corrected_moments
from jaxpen.numerics.batching import over_lanes
from jaxpen.numerics.control_flow import cond, fori_loop
from jaxpen.numerics.pytrees import pytree, static

GROUP = 64
"""In a long column, this many runs are summed before they meet the running total."""

_LARGE_BLOCK = 2**16


class Runs(NamedTuple):
    """Runs of w entries, in the order of columns and then of rows, and in tiles of t."""

    rows: Array
    """(tiles, w, t)."""
    values: Array
    """(tiles, w, t). Past a run's length they are zero, in arbitrary rows."""
    columns: Array
    """(tiles, 1, t)."""
    lengths: Array
    """(tiles, 1, t)."""

    @property
    def is_stored(self) -> Array:
        return jnp.arange(self.rows.shape[-2])[:, None] < self.lengths

    def take(self, index: Array, is_wanted: Array) -> Runs:
        """One tile, of the runs with the given numbers. Those that are not wanted are empty."""
        tile, place = jnp.divmod(index, self.rows.shape[-1])
        rows, values, columns, lengths = (
            part.at[tile, :, place].get(mode="clip", wrap_negative_indices=False).T for part in self
        )
        return Runs(rows, jnp.where(is_wanted, values, 0), columns, is_wanted * lengths)


@pytree
class Sparse(Matrix):
    runs: Runs
    starts: Array
    """(p + 1,), each column's first run, and then the number of runs that are in use."""
    n_rows: int = static()
    has_long_columns: bool = static()
    skips_unused: bool = static(default=False)
    """Whether products stop after the runs that are in use, which rules out reverse mode."""

    @property
    def shape(self) -> tuple[int, int]:
        return self.n_rows, self.starts.shape[-1] - 1

    @property
    def nbytes(self) -> int:
        return sum(part.nbytes for part in (*self.runs, self.starts))

    @property
    def n_stored(self) -> int:
        return self.runs.values.size

    def combine(self, coef: Array) -> Array:
        by_column = _lanes_last(coef)

        def add(total: Array, runs: Runs) -> Array:
            terms = _times(runs.values, _pick(by_column, runs.columns))
            return _add_at(total, runs.rows.ravel(), terms.reshape(-1, *total.shape[1:]))

        total = jnp.zeros((self.n_rows, *by_column.shape[1:]), coef.dtype)
        return _lanes_first(self._fold(add, total), like=coef)

    def correlate(self, residual: Array) -> Array:
        by_row = _lanes_last(residual)

        def terms(runs: Runs) -> list[Array]:
            pairs = zip(runs.values, runs.rows, strict=True)
            return [_times(values, _pick(by_row, rows)) for values, rows in pairs]

        return _lanes_first(self._sum_by_column(terms, by_row), like=residual)

    def moments(self, weights: Array) -> tuple[Array, Array]:
        guess = self.correlate(weights)

        def terms(runs: Runs) -> Array:
            shares = runs.is_stored * _pick(weights, runs.rows)
            centred = runs.values - _pick(guess, runs.columns)
            return jnp.stack([shares > 0, shares, shares * centred, shares * centred**2], axis=-1)

        count, share, deviation, square = self._sum_by_column(
            terms, jnp.zeros((1, 4), guess.dtype)
        ).T
        # Rounding must leave no weight on the zeros of a column that has none.
        rest = weights.sum() - share
        rest -= lax.stop_gradient(jnp.where(count == jnp.count_nonzero(weights), rest, 0))
        return corrected_moments(guess, deviation - rest * guess, square + rest * guess**2)

    def columns(self, index: Array) -> Array:
        first, end = _pick(self.starts, index), _pick(self.starts, index + 1)
        return self._written_out(first, end, 0, self.n_rows)

    def rows(self, top: Array, height: int) -> Array:
        return self._written_out(self._run_at_row(top), self.starts[1:], top, height).T

    def subset(self, index: Array, spare: Matrix | None = None) -> Sparse:
        """Copies the columns' runs. The room is that of the whole, so any columns fit."""
        first = _pick(self.starts, index)
        counts = _pick(self.starts, index + 1) - first
        starts = jnp.cumulative_sum(counts, dtype=counts.dtype, include_initial=True)
        room = spare.runs if isinstance(spare, Sparse) else jax.tree.map(jnp.zeros_like, self.runs)
        chosen = dataclasses.replace(self, starts=starts, skips_unused=True)
        size = room.rows.shape[-1]

        def copy_tile(tile: Array, room: Runs) -> Runs:
            place = tile * size + jnp.arange(size, dtype=starts.dtype)
            column = jnp.searchsorted(starts[1:-1], place, side="right")
            runs = self.runs.take(place + _pick(first - starts[:-1], column), place < starts[-1])
            write = functools.partial(lax.dynamic_update_index_in_dim, index=tile, axis=0)
            written: Runs = jax.tree.map(write, room, runs._replace(columns=column[None]))
            return written

        return dataclasses.replace(chosen, runs=fori_loop(0, chosen._n_tiles, copy_tile, room))

    @property
    def _n_tiles(self) -> Any:
        n_tiles, _, size = self.runs.rows.shape
        return -(-over_lanes(self.starts[-1]) // size) if self.skips_unused else n_tiles

    def _fold(self, add: Callable[[Array, Runs], Array], total: Array) -> Array:
        if len(self.runs.rows) == 1:
            return add(total, Runs(*(part[0] for part in self.runs)))

        @jax.checkpoint  # Or reverse mode would keep every tile's terms.
        def add_tile(tile: Array, total: Array) -> Array:
            read = functools.partial(
                lax.dynamic_index_in_dim, index=tile, keepdims=False, allow_negative_indices=False
            )
            return add(total, Runs(*map(read, self.runs)))

        folded: Array = fori_loop(0, self._n_tiles, add_tile, total)
        return folded

    def _sum_by_column(self, terms: Callable[[Runs], Any], like: Array) -> Array:
        """For a tile, `terms` gives w arrays (t, ...) with the other axes and dtype of `like`."""

        def add(total: Array, runs: Runs) -> Array:
            sums, columns = functools.reduce(jnp.add, terms(runs)), runs.columns[0]
            if not self.has_long_columns:
                return _add_at(total, columns, sums)
            # Adding a million terms one by one would lose the digits that exactness needs.
            groups, first = sums.reshape(-1, GROUP, *sums.shape[1:]), columns[::GROUP]
            is_first = columns.reshape(-1, GROUP) == first[:, None]
            total = _add_at(total, first, _times(is_first, groups).sum(axis=1))
            return _add_at(total, columns, _times(~is_first.ravel(), sums))

        return self._fold(add, jnp.zeros((self.shape[1], *like.shape[1:]), like.dtype))

    def _written_out(self, first: Array, end: Array, top: Any, height: int) -> Array:
        """(k, height): some rows of k columns, from runs that begin at `first`."""

        def from_runs(count: int) -> Array:
            index = first[:, None] + jnp.arange(count)
            runs = self.runs.take(index.ravel(), (index < end[:, None]).ravel())
            rows = runs.rows - top
            place = jnp.repeat(jnp.arange(len(first)) * height, count) + rows % height
            values = jnp.where((rows >= 0) & (rows < height), runs.values, 0)
            total = jnp.zeros(len(first) * height, values.dtype)
            return _add_at(total, place, values).reshape(-1, height)

        most = math.ceil(height / self.runs.rows.shape[1]) + 1
        if len(first) * height < _LARGE_BLOCK:
            return from_runs(most)
        # Only a full column has that many runs, and reading empty ones costs just as much.
        few = most // 8 + 1
        next_rows = self.runs.take(first + few, jnp.array(True)).rows[0]
        has_more = jnp.any((first + few < end) & (next_rows < top + height))
        block: Array = cond(over_lanes(has_more), lambda: from_runs(most), lambda: from_runs(few))
        return block

    def _run_at_row(self, row: Array) -> Array:
        """By bisection, each column's last run that begins at or before `row`, or its first."""

        def halve(_: int, bracket: tuple[Array, Array]) -> tuple[Array, Array]:
            low, high = bracket
            middle = low + (high - low) // 2
            is_before = self.runs.take(middle, jnp.array(True)).rows[0] <= row
            return jnp.where(is_before, middle, low), jnp.where(is_before, high, middle)

        bracket = (self.starts[:-1], self.starts[1:])
        low: Array = fori_loop(0, self.n_rows.bit_length(), halve, bracket)[0]
        return low


def _pick(values: Array, index: Array) -> Array:
    return jnp.asarray(values).at[index].get(mode="clip", wrap_negative_indices=False)


def _add_at(total: Array, index: Array, terms: Array) -> Array:
    return total.at[index].add(terms, mode="promise_in_bounds", wrap_negative_indices=False)


def _times(factors: Array, terms: Array) -> Array:
    """`terms` may have a further axis of lanes."""
    return jnp.expand_dims(factors, range(factors.ndim, terms.ndim)) * terms


def _lanes_last(vectors: Array) -> Array:
    """Then one gather fetches an entry of every vector."""
    length = vectors.shape[-1]
    return vectors.reshape(length) if vectors.size == length else vectors.reshape(-1, length).T


def _lanes_first(total: Array, like: Array) -> Array:
    return total.T.reshape(*like.shape[:-1], len(total))
