"""pandas, polars and other dataframes, through narwhals: names, categories and row order."""

import collections
import dataclasses
import datetime
import functools
import itertools
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from numbers import Real
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import scipy.sparse
from narwhals.dependencies import is_into_dataframe, is_pandas_like_dataframe, is_pandas_like_series

from jaxpen.inputs.columns import Columns, holds_numbers, is_number
from jaxpen.inputs.labels import Label, label_order, to_label
from jaxpen.inputs.text import classify_text

Names = str | int | Sequence[str | int] | None
"""Columns of a dataframe by name, or of an array by number."""


MAX_LEVELS = 10_000

_FEWEST_SPARSE_TERMS = 500
_HIGHEST_SPARSE_DENSITY = 0.1


@dataclasses.dataclass(frozen=True)
class Source:
    """One column of the user's frame."""

    name: str
    levels: tuple[Label, ...] | None
    """None for a numeric column. Otherwise each level has its own indicator."""

    @property
    def terms(self) -> list[str]:
        return (
            [self.name]
            if self.levels is None
            else [f"{self.name}={each!s}" for each in self.levels]
        )


@dataclasses.dataclass(frozen=True)
class Encoding:
    """How a frame becomes a matrix. A fit remembers it, to treat new rows alike."""

    sources: tuple[Source, ...]

    @property
    def names(self) -> list[str]:
        return [term for source in self.sources for term in source.terms]

    def positions(self, name: Any) -> list[int]:
        """The matrix columns that a frame column, or a term such as "area=A", stands for."""
        return self._positions.get(str(name), [])

    @functools.cached_property
    def _positions(self) -> dict[str, list[int]]:
        owners = [{source.name, term} for source in self.sources for term in source.terms]
        positions = collections.defaultdict(list)
        for place, names in enumerate(owners):
            for name in names:
                positions[name].append(place)
        return positions


def column_names(encoding: Encoding | None, p: int) -> list[str]:
    return encoding.names if encoding else [f"x{column}" for column in range(p)]


def learn_encoding(columns: Columns, categorical: Any) -> Encoding:
    if len(columns.frame) == 0:
        raise ValueError("X has no rows.")
    marked = {str(name) for name in as_list(categorical)}
    if unknown := marked - set(columns.dtypes):
        raise ValueError(f"categorical names {min(unknown)!r}, which is not a column of X.")
    return Encoding(tuple(_learn_source(columns, name, name in marked) for name in columns.dtypes))


def encode(columns: Columns, encoding: Encoding) -> np.ndarray | scipy.sparse.csr_array:
    """The matrix, with columns matched by name. It is float32 only if every column is.

    It is sparse if it has many columns, and nearly all of them are indicators.
    """
    sources = encoding.sources
    for source in sources:
        if source.name not in columns.dtypes:
            raise ValueError(f"X has no column {source.name!r}, which the fit was made with.")
    is_narrow = all(columns.dtypes[source.name] == nw.Float32 for source in sources)
    dtype = np.float32 if is_narrow else np.float64
    numbers = columns.numbers([source.name for source in sources if source.levels is None], dtype)
    if numbers.shape[1] == len(sources):
        return numbers

    n, p = len(numbers), len(encoding.names)
    number_places, indicator_places = _places(columns, sources)
    if p >= max(_FEWEST_SPARSE_TERMS, len(sources) / _HIGHEST_SPARSE_DENSITY):
        places = np.hstack([np.broadcast_to(number_places, numbers.shape), indicator_places])
        values = np.hstack([numbers, np.ones(indicator_places.shape)])
        bounds = np.arange(n + 1) * len(sources)
        return scipy.sparse.csr_array((values.ravel(), places.ravel(), bounds), (n, p), dtype)
    terms = np.zeros((n, p), dtype, order="F")
    terms[:, number_places] = numbers
    np.put_along_axis(terms, indicator_places, 1, axis=1)
    return terms


def _places(columns: Columns, sources: tuple[Source, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The matrix column of each number, and for each row that of each category's level."""
    of_numbers, of_indicators, start = [], [], 0
    for source in sources:
        if source.levels is None:
            of_numbers.append(start)
        else:
            of_indicators.append(start + _codes(source, columns.column(source.name)))
        start += len(source.terms)
    return np.array(of_numbers, int), np.column_stack(of_indicators)


def require_same_rows(X: Any, per_row: Mapping[str, Any]) -> None:
    """pandas users expect rows to be matched by index, so a different one is never ignored."""
    indexed = {
        name: value.index
        for name, value in {"X": X, **per_row}.items()
        if hasattr(value, "index")
        and (is_pandas_like_dataframe(value) or is_pandas_like_series(value))
    }
    first = next(iter(indexed), "")
    for name, index in indexed.items():
        if len(index) == len(indexed[first]) and not index.equals(indexed[first]):
            raise ValueError(
                f"The index of {name} differs from that of {first}. Align them with "
                f"{name}.loc[{first}.index], or pass {name}.to_numpy() to match rows by position."
            )


def get_response_names(y: Any) -> tuple[str, ...] | None:
    """Return the names of the columns of `y`, if it is a dataframe."""
    is_frame = not isinstance(y, np.ndarray) and is_into_dataframe(y)
    return tuple(Columns(y).positions) if is_frame else None


def align_columns(table: Any, names: tuple[str, ...] | None) -> Any:
    """Order a table of per-response weights, offsets or exposures by the responses' `names`."""
    if table is None or names is None or not is_into_dataframe(table):
        return table
    columns = Columns(table)
    if set(names) != set(columns.positions):
        return table
    return columns.frame[:, [columns.positions[name] for name in names]].to_numpy()


def as_list(names: Any) -> list[Any]:
    if names is None:
        return []
    return [names] if isinstance(names, str | int | np.integer) else list(names)


def _learn_source(columns: Columns, name: str, is_marked: bool) -> Source:
    if not is_marked and is_number(columns.dtypes[name]):
        return Source(name, None)
    column = columns.column(name)
    is_category = is_marked or column.dtype in (nw.Categorical, nw.Enum)
    if not is_category and holds_numbers(column):
        return Source(name, None)

    values = column.to_numpy() if column.dtype in (nw.String, nw.Object) else column.to_list()
    if not is_category:
        _require_text(name, set(map(type, values)))
    counts = collections.Counter(values)
    if not is_category and (kind := classify_text(counts)):
        raise ValueError(
            f"Column {name!r} holds {kind} stored as text, such as {_list_examples(counts)}. "
            f"Convert it to numbers, or pass categorical=[{name!r}] if they are labels."
        )
    if not is_marked:
        _require_few_levels(name, len(counts), len(values))
    declared = column.dtype.categories if column.dtype == nw.Enum else ()
    ranks = {_to_level(level): rank for rank, level in enumerate(declared)}
    levels = set(map(_to_level, counts))
    return Source(name, tuple(sorted(levels, key=lambda x: (ranks.get(x, 0), label_order(x)))))


def _require_text(name: str, kinds: set[type]) -> None:
    for kind in kinds:
        if not issubclass(kind, str | bytes | Real | Decimal):
            raise TypeError(
                f"Column {name!r} holds {kind.__name__} values. Turn it into numbers, or pass "
                f"categorical=[{name!r}] if they are labels."
            )


def _require_few_levels(name: str, level_count: int, row_count: int) -> None:
    if level_count > max(MAX_LEVELS, row_count // 2):
        raise ValueError(
            f"Column {name!r} has {level_count:,} distinct values in {row_count:,} rows, like "
            f"an identifier. The limit is {MAX_LEVELS:,} levels or half the rows, whichever is "
            f"more. Drop the column, or pass categorical=[{name!r}] to encode it anyway."
        )


def _list_examples(values: Iterable[Any]) -> str:
    """Return a value with digits and, if there is one, a value without."""
    examples: dict[bool, Any] = {}
    for value in itertools.islice(values, MAX_LEVELS):
        examples.setdefault(any(map(str.isdigit, str(value))), value)
    return " and ".join(map(repr, examples.values()))


def _to_level(value: Any) -> Label:
    """A level names a term, so dates and bytes become text."""
    label = to_label(value)
    if isinstance(label, bytes):
        return label.decode(errors="backslashreplace")
    return str(value) if isinstance(label, datetime.date) else label


def _codes(source: Source, column: Any) -> np.ndarray:
    places = {level: place for place, level in enumerate(source.levels or ())}
    values = column.to_list()
    known = {
        value: places.get(_to_level(value), places.get(str(value), -1)) for value in set(values)
    }
    codes = np.array([known[value] for value in values], int)
    if np.any(codes < 0):
        row = int(codes.argmin())
        raise ValueError(
            f"Column {source.name!r} has the level {_to_level(values[row])!r} at row {row}, "
            "which the fit has not seen."
        )
    return codes
