"""X, seen with its rows weighted and its columns centred and scaled."""

import dataclasses
import math
from collections.abc import Callable

import jax.numpy as jnp
from jax import Array, lax

from jaxpen.matrices.matrix import Matrix
from jaxpen.numerics.backend import scratch_bytes
from jaxpen.numerics.memory import require_memory
from jaxpen.numerics.products import dot, symmetric, upper_strips
from jaxpen.numerics.pytrees import pytree
from jaxpen.numerics.rounding import root
from jaxpen.numerics.tiles import row_tiles, sum_over_tiles, triangle_of_tiles

Tiles = tuple[Callable[[Array], Array], Array | int]
"""A function from an index to a tile, and the number of tiles."""

_PRODUCT_DEPTH = 1024  # A matrix product reaches full speed when it sums this many terms.


@pytree
class Centred:
    """The matrix `root_weights[:, None] * (X - centre) * scale`, which is never formed."""

    X: Matrix
    root_weights: Array
    centre: Array
    scale: Array

    @property
    def shape(self) -> tuple[int, int]:
        return self.X.shape

    @property
    def is_present(self) -> Array:
        """False for the columns that are constant or excluded."""
        return self.scale != 0

    def weighted(self, root_weights: Array) -> Centred:
        return dataclasses.replace(self, root_weights=root_weights)

    def subset(self, index: Array, spare: Matrix | None = None) -> Centred:
        """Some columns, as in `Matrix.subset`. An index past the end gives zeros."""
        centre = self.centre.at[index].get(mode="clip")
        scale = self.scale.at[index].get(mode="fill", fill_value=0)
        return Centred(self.X.subset(index, spare), self.root_weights, centre, scale)

    def squared_lengths(self) -> Array:
        """The diagonal of `gram`."""
        total = dot(self.root_weights, self.root_weights)
        mean, variance = self.X.moments(self.root_weights**2 / total)
        return total * (variance + (mean - self.centre) ** 2) * self.scale**2

    def combine(self, coef: Array) -> Array:
        """Fitted values (..., n) for coefficients (..., p)."""
        coef = coef * self.scale
        return (self.X.combine(coef) - dot(coef, self.centre)[..., None]) * self.root_weights

    def correlate(self, residual: Array) -> Array:
        """Each column's product (..., p) with residuals (..., n)."""
        residual = residual * self.root_weights
        total = residual.sum(axis=-1, keepdims=True)
        return (self.X.correlate(residual) - total * self.centre) * self.scale

    def columns(self, index: Array) -> Array:
        """The chosen columns as rows (k, n). An index past the end gives zeros."""
        columns = self.X.columns(index)
        centre = self.centre.at[index].get(mode="clip")
        scale = self.scale.at[index].get(mode="fill", fill_value=0)
        return (columns - centre[:, None]) * scale[:, None] * self.root_weights

    def gram(self) -> Array:
        """The (p, p) products of columns."""
        tile, n_tiles = self._row_tiles()
        return symmetric(sum_over_tiles(lambda index: upper_strips(tile(index).T), n_tiles))

    def kernel(self, column_weights: Array, skip_unused: bool = False) -> Array:
        """The (n, n) weighted products of rows. Skipping zero weights rules out reverse mode."""
        most = _PRODUCT_DEPTH
        if skip_unused and not self.X.gathers_slowly:
            # A support is seldom many times n, and the rest of its last tile is wasted.
            most = min(max(self.shape[0], _PRODUCT_DEPTH // 4), most)
        tile, n_tiles = self._column_tiles(column_weights, skip_unused, most)
        return symmetric(sum_over_tiles(lambda index: upper_strips(tile(index).T), n_tiles))

    def gram_factor(self) -> Array:
        """A triangle R with `R.T @ R == gram()`, found without squaring the data."""
        return triangle_of_tiles(*self._row_tiles(), like=self.scale)

    def kernel_factor(self, column_weights: Array) -> Array:
        tiles = self._column_tiles(column_weights, True, _PRODUCT_DEPTH)
        return triangle_of_tiles(*tiles, like=self.root_weights)

    def _row_tiles(self) -> Tiles:
        _require_square("Gram", self.scale)
        height = max(scratch_bytes() // self.scale.nbytes, _PRODUCT_DEPTH)
        raw_tile, n_tiles = row_tiles(
            self.X.rows, self.root_weights, height, shards=self.X.n_row_shards
        )

        def tile(index: Array) -> Array:
            rows, root_weights = raw_tile(index)
            return (rows - self.centre) * self.scale * root_weights[:, None]

        return tile, n_tiles

    def _column_tiles(self, column_weights: Array, skip_unused: bool, most: int) -> Tiles:
        _require_square("kernel", self.root_weights)
        _, p = self.shape
        width = math.ceil(p / max(math.ceil(p / most), 2))
        is_used = column_weights > 0
        (used,) = jnp.nonzero(is_used, size=p + width, fill_value=p)

        def tile(index: Array) -> Array:
            chosen = lax.dynamic_slice_in_dim(used, index * width, width)
            return self.columns(chosen) * root(column_weights.at[chosen].get(mode="clip"))[:, None]

        return tile, -(-(is_used.sum() if skip_unused else p) // width)


def _require_square(kind: str, side: Array) -> None:
    """Nothing forms one without also factorizing it, which takes two more of its size."""
    size = len(side)
    require_memory(3 * size * side.nbytes, f"Factorizing the {size:,} x {size:,} {kind} matrix")
