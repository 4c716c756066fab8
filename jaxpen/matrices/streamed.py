"""X that stays on the host or on disk. Compiled programs call back for one block at a time."""

import functools
import itertools
import weakref
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax import Array, lax

from jaxpen.matrices.source import Layout, Source
from jaxpen.matrices.store import Resident, Step, Store
from jaxpen.numerics.pytrees import pytree, static
from jaxpen.numerics.windows import Span, fold_windows

_FEEDS: weakref.WeakValueDictionary[int, Feed] = weakref.WeakValueDictionary()
_KEYS = itertools.count()


class Feed:
    """The host's end of the callbacks: `source - shift`, as `dtype`.

    A program finds it by a key that is data. So another file needs no new program, and no cache of
    programs keeps a file open.
    """

    def __init__(self, source: Source, dtype: np.dtype, shift: np.ndarray | None) -> None:
        self.source, self.dtype, self.shift = source, dtype, shift
        self.key = next(_KEYS)
        _FEEDS[self.key] = self

    def block(self, shape: tuple[int, int], top: Any, left: Any) -> np.ndarray:
        """In the order of storage. If it would pass the end, it starts with zeros instead."""
        (n, p), top, left = self.source.layout.shape, int(top), int(left)
        columns = slice(left, min(left + shape[1], p))
        block = self.source.read(slice(top, min(top + shape[0], n)), columns)
        block = self._converted(block, columns)
        if block.shape != shape:
            block = np.pad(block, [(lack, 0) for lack in np.subtract(shape, block.shape)])
        return block.T if self.source.layout.by_columns else block

    def columns(self, index: Any) -> np.ndarray:
        index = np.asarray(index)
        known = np.minimum(index, self.source.layout.shape[1] - 1)
        return self._converted(self.source.gather(index).T, known).T

    def _converted(self, values: np.ndarray, columns: Any) -> np.ndarray:
        with np.errstate(all="ignore"):  # Bad values are reported later, by name.
            shifted = values if self.shift is None else values - self.shift[columns]
            return shifted.astype(self.dtype, copy=False)


@pytree
class Streamed(Store):
    key: Array
    layout: Layout = static()
    dtype: np.dtype = static()
    kept: Feed | None = static()
    """Set if a program may run after the call has returned, and so has to keep the feed alive."""

    @staticmethod
    def of(feed: Feed, may_run_later: bool) -> Streamed:
        key: Any = np.asarray(feed.key, np.uint32)
        return Streamed(key, feed.source.layout, feed.dtype, feed if may_run_later else None)

    @property
    def shape(self) -> tuple[int, int]:
        return self.layout.shape

    @property
    def nbytes(self) -> int:
        n, p = self.shape
        return n * p * self.layout.itemsize

    @property
    def gathers_slowly(self) -> bool:
        return self.layout.gathers_slowly

    def columns(self, index: Array) -> Array:
        return self._fetch(Feed.columns, (len(index), self.shape[0]), index)

    def rows(self, top: Array, height: int) -> Array:
        block = self._block(top, 0 * top, (height, self.shape[1]))
        return block.values.T if block.is_transposed else block.values

    def fold[State](self, step: Step[State], state: State) -> State:
        def visit(state: State, rows: Span, columns: Span) -> State:
            def on_tile(state: State, tile: Array, down: Span, across: Span) -> State:
                return step(state, tile, down.inside(rows), across.inside(columns))

            block = self._block(rows.first_new, columns.first_new, self.layout.block)
            return block.fold(on_tile, state)

        return fold_windows(visit, state, self.shape, self.layout.block, self.layout.by_columns)

    def _block(self, top: Array, left: Array, shape: tuple[int, int]) -> Resident:
        def read(feed: Feed, top: Any, left: Any) -> np.ndarray:
            return feed.block(shape, top, left)

        by_columns = self.layout.by_columns
        values = self._fetch(read, shape[::-1] if by_columns else shape, top, left)
        return Resident(values, by_columns)

    def _fetch(
        self, read: Callable[..., np.ndarray], shape: tuple[int, int], *where: Array
    ) -> Array:
        # A callback runs on a thread that has x64 off, so 64 bits travel as two halves.
        is_split = self.dtype.itemsize == 8
        sent = jax.ShapeDtypeStruct(*((*shape, 2), np.uint32) if is_split else (shape, self.dtype))
        callback = functools.partial(_answer, read, sent, self.kept)
        where = tuple(each.astype(np.uint32) for each in where)
        values: Array = jax.pure_callback(
            callback, sent, self.key, *where, vmap_method="sequential"
        )
        return lax.bitcast_convert_type(values, self.dtype) if is_split else values


def _answer(
    read: Callable[..., np.ndarray], sent: Any, kept: Feed | None, key: Any, *where: Any
) -> np.ndarray:
    values = read(kept or _FEEDS[int(key)], *where)
    return np.ascontiguousarray(values).view(sent.dtype).reshape(sent.shape)
