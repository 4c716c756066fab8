"""What the solvers need of X, however it is stored."""

import abc
import functools

import jax.numpy as jnp
from jax import Array

from jaxpen.numerics.backend import scratch_bytes
from jaxpen.numerics.pytrees import pytree
from jaxpen.numerics.tiles import row_tiles, sum_over_tiles

_TILES_AT_ONCE = 8  # XLA adds a few arrays much faster than it sums along an axis.


class Matrix(abc.ABC):
    """A pytree of shape (n, p). Everything that it returns is in the working precision."""

    @property
    @abc.abstractmethod
    def shape(self) -> tuple[int, int]: ...

    @property
    @abc.abstractmethod
    def nbytes(self) -> int:
        """The memory that it takes."""

    @property
    def gathers_slowly(self) -> bool:
        """Whether a few `columns` can cost as much as many."""
        return False

    @abc.abstractmethod
    def combine(self, coef: Array) -> Array:
        """`coef @ X.T`, from (..., p) to (..., n)."""

    @abc.abstractmethod
    def correlate(self, residual: Array) -> Array:
        """`residual @ X`, from (..., n) to (..., p)."""

    @abc.abstractmethod
    def columns(self, index: Array) -> Array:
        """The chosen columns as rows (k, n). An index past the end gives any finite values."""

    @abc.abstractmethod
    def rows(self, top: Array, height: int) -> Array:
        """`X[top : top + height]`, written out. With shards, those rows of each one."""

    @property
    def n_row_shards(self) -> int:
        return 1

    @property
    def n_stored(self) -> int:
        """The entries that a product reads."""
        n, p = self.shape
        return n * p

    def subset(self, index: Array, spare: Matrix | None = None) -> Matrix:
        """Some distinct columns, for many products. An index past the end gives any finite values.

        In a loop, pass the last subset as `spare`, whose memory may then be used again.
        """
        return _Selected(spare.whole if isinstance(spare, _Selected) else self, index)

    def combine_at(self, coef: Array, rows: Array) -> Array:
        """`combine`, for some rows only. An index past the end gives the last row."""
        return self.combine(coef).at[..., rows].get(mode="clip")

    def moments(self, weights: Array) -> tuple[Array, Array]:
        """Each column's mean and variance, under weights that sum to one."""
        rough_mean = self.correlate(weights)
        most_rows = max(min(scratch_bytes() // rough_mean.nbytes, len(weights)) // 32, 1)
        tile, n_tiles = row_tiles(self.rows, weights, most_rows, _TILES_AT_ONCE, self.n_row_shards)

        def deviations(group: Array) -> tuple[Array, Array]:
            tiles = [tile(_TILES_AT_ONCE * group + place) for place in range(_TILES_AT_ONCE)]
            first, second = (
                functools.reduce(
                    jnp.add,
                    [share[:, None] * (rows - rough_mean) ** power for rows, share in tiles],
                )
                for power in (1, 2)
            )
            return first, second

        first, second = sum_over_tiles(deviations, n_tiles // _TILES_AT_ONCE)
        return corrected_moments(rough_mean, first.sum(axis=0), second.sum(axis=0))


@pytree
class _Selected(Matrix):
    """A subset that copies nothing, so its products cost as much as those of the whole."""

    whole: Matrix
    index: Array

    @property
    def shape(self) -> tuple[int, int]:
        return self.whole.shape[0], len(self.index)

    @property
    def nbytes(self) -> int:
        return self.whole.nbytes

    @property
    def n_row_shards(self) -> int:
        return self.whole.n_row_shards

    def combine(self, coef: Array) -> Array:
        spread = jnp.zeros((*coef.shape[:-1], self.whole.shape[1]), coef.dtype)
        return self.whole.combine(spread.at[..., self.index].set(coef, mode="drop"))

    def correlate(self, residual: Array) -> Array:
        return self.whole.correlate(residual).at[..., self.index].get(mode="clip")

    def columns(self, index: Array) -> Array:
        return self.whole.columns(self.index.at[index].get(mode="clip"))

    def rows(self, top: Array, height: int) -> Array:
        return self.whole.rows(top, height).at[:, self.index].get(mode="clip")


def corrected_moments(guess: Array, deviation: Array, square: Array) -> tuple[Array, Array]:
    """From the mean deviation and squared deviation about a `guess` that is right up to rounding.

    A constant column gets a variance of exactly zero.
    """
    variance = square - deviation**2
    return guess + deviation, jnp.where(variance <= 0.01 * square, 0, variance)
