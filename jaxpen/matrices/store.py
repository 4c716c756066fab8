"""Where the entries of a `Widened` matrix are kept."""

import abc
from collections.abc import Callable

from jax import Array, lax

from jaxpen.numerics.backend import scratch_bytes
from jaxpen.numerics.compiling import add_to_compilation_key
from jaxpen.numerics.pytrees import pytree, static
from jaxpen.numerics.windows import Span, fold_windows, window_shape

type Step[State] = Callable[[State, Array, Span, Span], State]
"""From a state, a tile, and the tile's rows and columns, to the next state."""

_LARGEST_TILE = 2**26
add_to_compilation_key(lambda: _LARGEST_TILE)


class Store(abc.ABC):
    """A pytree that gives out parts of X in the dtype in which it has them."""

    @property
    @abc.abstractmethod
    def shape(self) -> tuple[int, int]: ...

    @property
    @abc.abstractmethod
    def nbytes(self) -> int: ...

    @property
    def gathers_slowly(self) -> bool:
        return False

    @abc.abstractmethod
    def columns(self, index: Array) -> Array:
        """As in `Matrix`."""

    @abc.abstractmethod
    def rows(self, top: Array, height: int) -> Array: ...

    @abc.abstractmethod
    def fold[State](self, step: Step[State], state: State) -> State:
        """One pass over X, in tiles that are small enough to widen."""


@pytree
class Resident(Store):
    """An array on the device."""

    values: Array
    is_transposed: bool = static(default=False)
    """Whether `values` is `X.T`, which is how JAX holds Fortran order."""

    @property
    def shape(self) -> tuple[int, int]:
        first, second = self.values.shape
        return (second, first) if self.is_transposed else (first, second)

    @property
    def nbytes(self) -> int:
        return self.values.nbytes

    def columns(self, index: Array) -> Array:
        if self.is_transposed:
            return self.values.at[index].get(mode="clip")
        return self.values.at[:, index].get(mode="clip").T

    def rows(self, top: Array, height: int) -> Array:
        return self._part((top, 0 * top), (height, self.shape[1]))

    def fold[State](self, step: Step[State], state: State) -> State:
        def visit(state: State, rows: Span, columns: Span) -> State:
            tile = self._part((rows.start, columns.start), (rows.size, columns.size))
            return step(state, tile, rows, columns)

        entries = min(scratch_bytes(), _LARGEST_TILE)
        window = window_shape(self.shape, entries, self.is_transposed)
        return fold_windows(visit, state, self.shape, window, self.is_transposed)

    def _part(self, corner: tuple[Array, Array], shape: tuple[int, int]) -> Array:
        if self.is_transposed:
            return lax.dynamic_slice(self.values, corner[::-1], shape[::-1]).T
        return lax.dynamic_slice(self.values, corner, shape)
