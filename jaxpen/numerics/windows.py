"""Cover a matrix with rectangles of one shape."""

import math
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxpen.numerics.control_flow import fori_loop

_LEAST_DEPTH = 1024  # A thinner window would spend its time on the vectors that it multiplies.


class Span(NamedTuple):
    """A range of rows or of columns. The last is moved back to fit, over the one before it."""

    start: Array
    first_new: Array
    """Entries before this one belong to an earlier span."""
    size: int

    @staticmethod
    def numbered(index: Array, size: int, extent: int) -> Span:
        return Span(jnp.minimum(index * size, extent - size), index * size, size)

    def inside(self, outer: Span) -> Span:
        first_new = jnp.maximum(outer.start + self.first_new, outer.first_new)
        return Span(outer.start + self.start, first_new, self.size)

    def take(self, values: Array) -> Array:
        """Its part of the last axis, overlap included."""
        return lax.dynamic_slice_in_dim(values, self.start, self.size, axis=-1)

    def only_new(self, part: Array, otherwise: Array | int = 0) -> Array:
        return jnp.where(self.start + jnp.arange(self.size) >= self.first_new, part, otherwise)

    def put(self, whole: Array, part: Array) -> Array:
        part = self.only_new(part, self.take(whole))
        return lax.dynamic_update_slice_in_dim(whole, part, self.start, axis=-1)

    def add(self, whole: Array, part: Array) -> Array:
        return self.put(whole, self.take(whole) + part)


def window_shape(
    shape: tuple[int, int], entries: int, by_columns: bool, grain: tuple[int, int] = (1, 1)
) -> tuple[int, int]:
    """About `entries` in whole `grain`s, and long in the direction in which they are stored."""
    if by_columns:
        width, height = window_shape(shape[::-1], entries, False, grain[::-1])
        return height, width
    n, p = shape
    height = _even_share(n, max(entries // p, min(_LEAST_DEPTH, math.isqrt(entries))), grain[0])
    return height, _even_share(p, max(entries // height, 1), grain[1])


def _even_share(extent: int, most: int, grain: int) -> int:
    size = math.ceil(extent / math.ceil(extent / most))
    return min(grain * math.ceil(size / grain), extent)


def fold_windows[State](
    step: Callable[[State, Span, Span], State],
    state: State,
    shape: tuple[int, int],
    window: tuple[int, int],
    by_columns: bool,
) -> State:
    """Apply `step(state, rows, columns)` for each window, in the order of storage."""
    n_down, n_across = (math.ceil(whole / part) for whole, part in zip(shape, window, strict=True))

    def visit(index: Array, state: State) -> State:
        down, across = divmod(index, n_down)[::-1] if by_columns else divmod(index, n_across)
        rows = Span.numbered(down, window[0], shape[0])
        return step(state, rows, Span.numbered(across, window[1], shape[1]))

    # Reverse mode would otherwise keep every window that `step` has read.
    forgetful = jax.checkpoint(visit, prevent_cse=False)
    last: State = fori_loop(0, n_down * n_across, forgetful, state)
    return last
