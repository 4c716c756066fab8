"""From compressed columns to a `Sparse`, in a few sizes so that similar matrices share programs."""

import math
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxpen.matrices.sparse import GROUP, Runs, Sparse
from jaxpen.numerics.backend import scratch_bytes
from jaxpen.numerics.compiling import compiled

_TILE = 45 * GROUP  # Runs that fit in a CPU's cache, where a power of two would collide.
_LONG_COLUMN = 1024
_STEPS_PER_DOUBLING = 8


class Layout(NamedTuple):
    n_rows: int
    width: int
    n_runs: int
    has_long_columns: bool

    @staticmethod
    def of(shape: tuple[int, int], n_entries: int, lengths: np.ndarray | None = None) -> Layout:
        """Without the columns' `lengths`, it has room for any arrangement of the entries."""
        n, p = shape
        # Small matrices all get one width, since their padding costs less than a compilation.
        mean_length = max(n_entries, 8 * _TILE) / p
        width = 8 if mean_length >= 12 else 4 if mean_length >= 3 else 2
        if lengths is None:
            n_runs, longest = n_entries // width + min(p, n_entries), n
        else:
            n_runs, longest = int((-(-lengths // width)).sum()), int(lengths.max())
        if n_runs * width >= 2**31:
            raise ValueError(f"X stores {n_entries:,} entries, too many for 32-bit indices.")
        return Layout(n, width, _rounded_up(n_runs), longest > _LONG_COLUMN)


def _rounded_up(n_runs: int) -> int:
    """A whole number of tiles, or a fraction of one."""
    for fraction in (5 * GROUP, 15 * GROUP):
        if n_runs <= fraction:
            return fraction
    n_tiles = math.ceil(n_runs / _TILE)
    step = max(2 ** (n_tiles.bit_length() - 1) // _STEPS_PER_DOUBLING, 1)
    return _TILE * step * math.ceil(n_tiles / step)


@compiled(0)
def pack(layout: Layout, bounds: Any, rows: Any, values: Any) -> Sparse:
    """Column j is `bounds[j] : bounds[j + 1]` of `rows` and `values`. Its rows must increase."""
    # XLA would try to fold a constant matrix, very slowly.
    bounds, rows, values = lax.optimization_barrier((bounds, rows, values))
    width, p = layout.width, len(bounds) - 1
    counts = -(-jnp.diff(bounds) // width)
    starts = jnp.cumulative_sum(counts, dtype=jnp.int32, include_initial=True)
    columns = jnp.repeat(jnp.arange(p, dtype=jnp.int32), counts, total_repeat_length=layout.n_runs)
    first = bounds[columns] + width * (jnp.arange(layout.n_runs, dtype=jnp.int32) - starts[columns])
    lengths = jnp.clip(bounds[columns + 1] - first, 0, width)
    # A GPU takes all the runs at once.
    size = layout.n_runs if 8 * width * layout.n_runs <= scratch_bytes() else _TILE
    columns, lengths, first = (part.reshape(-1, 1, size) for part in (columns, lengths, first))
    # The filling takes the rows of the next entries. All in one row, it would stall a product.
    entries = first + jnp.arange(width, dtype=jnp.int32)[:, None]
    rows, values = (part.at[entries].get(mode="clip") for part in (rows, values))
    runs = Runs(rows, values, columns, lengths)
    runs = runs._replace(values=jnp.where(runs.is_stored, runs.values, 0))
    return Sparse(runs, starts, layout.n_rows, layout.has_long_columns)
