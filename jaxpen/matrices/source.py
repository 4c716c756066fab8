"""Reading, on the host, from anything that can be sliced like a NumPy array."""

import dataclasses
import itertools
import math
from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np

from jaxpen.matrices.missing_codes import require_no_missing_code
from jaxpen.numerics.compiling import add_to_compilation_key
from jaxpen.numerics.windows import window_shape

BLOCK_BYTES = 2**23
_LARGEST_CHUNK_BYTES = 2**28  # A larger chunk is read in parts, although that repeats work.
add_to_compilation_key(lambda: BLOCK_BYTES)


@dataclasses.dataclass(frozen=True)
class Layout:
    """All that a compiled program knows of a source, so that files which are alike share it."""

    shape: tuple[int, int]
    itemsize: int
    by_columns: bool
    chunk: tuple[int, int]
    """What is read as a whole, however little of it is wanted."""
    gathers_slowly: bool
    """Whether a few scattered columns can cost as much to read as all of them."""

    @staticmethod
    def of(values: Any, itemsize: int) -> Layout:
        n, p = map(int, values.shape)
        if isinstance(values, np.ndarray):
            down, across = map(abs, values.strides)
            return Layout((n, p), itemsize, down < across, (1, 1), False)
        by_columns, chunk = getattr(values, "order", "C") == "F", _chunk_shape(values, itemsize)
        return Layout((n, p), itemsize, by_columns, chunk, not by_columns or chunk[1] > 1)

    @property
    def block(self) -> tuple[int, int]:
        return window_shape(self.shape, BLOCK_BYTES // self.itemsize, self.by_columns, self.chunk)


def _chunk_shape(values: Any, itemsize: int) -> tuple[int, int]:
    try:
        chunks = getattr(values, "chunks", None)
    except NotImplementedError:  # Zarr's rectilinear grids have no single chunk shape.
        chunks = None
    if not chunks or not all(isinstance(size, Integral) for size in chunks):
        return 1, 1
    height, width = map(int, chunks)
    return (height, width) if height * width * itemsize <= _LARGEST_CHUNK_BYTES else (1, 1)


def read_block(values: Any, rows: slice, columns: slice) -> np.ndarray:
    """Return `values[rows, columns]` in the dtype that slicing gives. Missing values raise."""

    def describe_cell(row: int, column: int) -> str:
        return f"row {rows.start + row}, column {columns.start + column}"

    block = values[rows, columns]
    if np.ma.is_masked(block):
        cell = describe_cell(*np.unravel_index(block.mask.argmax(), block.shape))
        raise ValueError(f"X must be finite, but it is masked at {cell}.")
    block, shape = np.asarray(block), (rows.stop - rows.start, columns.stop - columns.start)
    if block.shape != shape:
        raise ValueError(f"A slice of X has shape {block.shape} instead of {shape}.")
    if type(values) is not np.ndarray:  # An array in memory has been tested as a whole.
        require_no_missing_code(block, describe_cell)
    return block


class Source:
    """Of anything but a NumPy array, it asks only for `values[top:bottom, left:right]`."""

    def __init__(self, values: Any) -> None:
        self.values = values
        # A packed netCDF variable declares int16, but its slices, even empty ones, are floats.
        sample = values if isinstance(values, np.ndarray) else np.asarray(values[0:0, 0:1])
        self.dtype = np.result_type(values.dtype, sample.dtype).newbyteorder("=")
        self.layout = Layout.of(values, self.dtype.itemsize)
        self.shape = self.layout.shape
        self.failure: BaseException | None = None
        """What the last read raised. A compiled program passes on only its text."""

    @property
    def is_on_disk(self) -> bool:
        return isinstance(self.values, np.memmap) or not isinstance(self.values, np.ndarray)

    def read(self, rows: slice, columns: slice) -> np.ndarray:
        try:
            block = read_block(self.values, rows, columns)
            converted = block.astype(self.dtype, copy=False)
            if not np.can_cast(block.dtype, self.dtype) and not np.array_equal(converted, block):
                raise TypeError(
                    f"A slice of X has dtype {block.dtype}, but the first had {self.dtype}."
                )
        except BaseException as error:
            place = f"{rows.start}:{rows.stop}, {columns.start}:{columns.stop}"
            error.add_note(f"jaxpen was reading X[{place}].")
            self.failure = error
            raise
        return converted

    def blocks(self) -> Iterator[tuple[slice, slice, np.ndarray]]:
        """One pass, in the order of storage."""
        down, across = map(_slices, self.layout.shape, self.layout.block, strict=True)
        if self.layout.by_columns:
            places = [(rows, columns) for columns in across for rows in down]
        else:
            places = list(itertools.product(down, across))
        return ((rows, columns, self.read(rows, columns)) for rows, columns in places)

    def bands(self, least_height: int) -> Iterator[tuple[slice, np.ndarray]]:
        """One pass, in whole rows."""
        (n, p), chunk_height = self.layout.shape, self.layout.chunk[0]
        row_bytes = p * self.layout.itemsize
        height = max(BLOCK_BYTES // row_bytes, least_height)
        if chunk_height * row_bytes <= _LARGEST_CHUNK_BYTES:
            height = chunk_height * math.ceil(height / chunk_height)
        return ((rows, self.read(rows, slice(0, p))) for rows in _slices(n, height))

    def gather(self, index: np.ndarray) -> np.ndarray:
        """The chosen columns as rows. An index past the end gives zeros, and reads nothing."""
        n, p = self.layout.shape
        gathered = np.zeros((len(index), n), self.dtype)
        (wanted,) = np.nonzero(index < p)
        if isinstance(self.values, np.ndarray):
            gathered[wanted] = self.values[:, index[wanted]].T
            return gathered
        for places in self._neighbours(index, wanted):
            left, right = index[places[0]], index[places[-1]] + 1
            for rows in _slices(n, self.layout.block[0]):
                block = self.read(rows, slice(int(left), int(right)))
                gathered[places, rows] = block[:, index[places] - left].T
        return gathered

    def _neighbours(self, index: np.ndarray, wanted: np.ndarray) -> list[np.ndarray]:
        """Groups of places in `index` whose columns are best read at once, with all between."""
        layout, wanted = self.layout, wanted[np.argsort(index[wanted])]
        columns = index[wanted]
        is_apart = np.diff(columns // layout.block[1]) > 0
        if layout.by_columns or layout.chunk != (1, 1):
            is_apart |= np.diff(columns // layout.chunk[1]) > 1
        return np.split(wanted, np.flatnonzero(is_apart) + 1) if len(wanted) else []


def _slices(extent: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, extent)) for start in range(0, extent, size)]
