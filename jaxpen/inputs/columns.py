"""Read a dataframe's columns through narwhals, and name the one that holds a bad value."""

import collections
import importlib.util
from decimal import Decimal
from numbers import Real
from typing import Any

import jax
import narwhals.stable.v2 as nw
import numpy as np
from narwhals.dependencies import is_into_dataframe, is_pandas_like_dataframe

from jaxpen.matrices.missing_codes import MISSING_CODES, require_no_missing_code


def read_frame(X: Any) -> Columns | None:
    """Return the columns of any table with named columns, or None if X is not one."""
    if isinstance(X, np.ndarray | jax.Array):  # Asking narwhals would slow a small fit down.
        return None
    if hasattr(type(X), "collect"):
        raise TypeError("X is a lazy frame. Pass X.collect().")
    if is_into_dataframe(X):
        return Columns(X)
    is_series = hasattr(type(X), "dtype") or hasattr(type(X), "type")
    if hasattr(type(X), "__arrow_c_stream__") and not is_series:
        backend: Any = "pyarrow" if importlib.util.find_spec("pyarrow") else "polars"
        return Columns(nw.from_arrow(X, backend=backend).to_native())
    if isinstance(nw.from_native(X, pass_through=True), nw.LazyFrame):
        raise TypeError(f"X is a lazy {type(X).__name__}. Load it into memory first.")
    return None


class Columns:
    """A frame's columns by name. Taking one out costs more than reading thousands of numbers."""

    def __init__(self, X: Any) -> None:
        is_pandas = is_pandas_like_dataframe(X)
        # narwhals would refuse pandas's repeated labels first, in words of its own.
        names = _distinct_names(X.columns.tolist()) if is_pandas else None
        self.frame = _cast_wide_integers(nw.from_native(X, eager_only=True), is_pandas)
        names = names or self.frame.columns
        dtypes = _pandas_dtypes(self.frame) if is_pandas else self.frame.schema.dtypes()
        self.dtypes = dict(zip(names, dtypes, strict=True))
        self.positions = {name: place for place, name in enumerate(names)}

    def column(self, name: str) -> Any:
        column = self.frame[:, self.positions[name]]
        _require_present(name, column)
        return column

    def numbers(self, names: list[str], dtype: type) -> np.ndarray:
        """(n, k). Columns of one type are read together."""
        self._require_no_missing_code(names)
        groups = collections.defaultdict(list)
        for place, name in enumerate(names):
            groups[type(self.dtypes[name])].append(place)
        if len(groups) == 1:
            return self._block(names).astype(dtype, copy=False)
        numbers: np.ndarray = np.empty((len(self.frame), len(names)), dtype, order="F")
        for places in groups.values():
            numbers[:, places] = self._block([names[place] for place in places])
        return numbers

    def _require_no_missing_code(self, names: list[str]) -> None:
        """Test the integer columns that could be genotypes. Others, such as an age, are ignored."""
        names = [name for name in names if self.dtypes[name].is_signed_integer()]
        if not names:
            return
        values = self.frame[:, [self.positions[name] for name in names]].to_numpy()
        if values.dtype.kind == "i" and values.size:
            is_code = np.isin(values.min(axis=0), MISSING_CODES)
            (suspects,) = np.nonzero(is_code & (values.max(axis=0) <= 2))
            require_no_missing_code(
                values[:, suspects],
                lambda row, index: f"row {row}, column {names[suspects[index]]!r}",
            )

    def _block(self, names: list[str]) -> np.ndarray:
        if is_number(self.dtypes[names[0]]):
            is_whole = names == list(self.positions)
            block = self.frame if is_whole else self.frame[:, [*map(self.positions.get, names)]]
            values = block.to_numpy()
            if values.dtype != object and np.isfinite(values).all():
                return values
        # One by one, they can be converted, or say what is wrong with them.
        return np.array([_numbers(name, self.column(name)) for name in names]).T


def _cast_wide_integers(frame: Any, is_pandas: bool) -> Any:
    """NumPy has no 128-bit integers, so polars cannot export them."""
    schema = {} if is_pandas else frame.schema
    names = [name for name, dtype in schema.items() if type(dtype) in (nw.Int128, nw.UInt128)]
    return frame.with_columns(nw.col(names).cast(nw.Float64)) if names else frame


def _distinct_names(labels: list[Any]) -> list[str]:
    names = [str(label) for label in labels]
    if len(set(names)) < len(names):
        twin = next(name for name, count in collections.Counter(names).items() if count > 1)
        raise ValueError(f"X has two columns named {twin!r}.")
    return names


def _pandas_dtypes(frame: Any) -> list[Any]:
    """narwhals would look up each of thousands of columns by name."""
    native = frame.to_native().dtypes.tolist()
    plain = [each for each in set(native) if isinstance(each, np.dtype) and each.kind in "fiub"]
    schema = nw.Schema.from_pandas_like({each.str: each for each in plain})
    translated = dict(zip(plain, schema.dtypes(), strict=True))
    dtypes = [translated.get(each) for each in native]
    return [frame[:, place].dtype if each is None else each for place, each in enumerate(dtypes)]


def is_number(dtype: Any) -> bool:
    return bool(dtype.is_numeric() or dtype == nw.Boolean)


def holds_numbers(column: Any) -> bool:
    if column.dtype in (nw.Object, nw.Unknown):
        return all(isinstance(value, Real | Decimal | np.bool_) for value in column.to_list())
    return is_number(column.dtype)


def _require_present(name: str, column: Any) -> None:
    is_missing = column.is_null() | column.is_nan() if column.dtype.is_float() else column.is_null()
    if is_missing.any():
        raise ValueError(f"Column {name!r} has a missing value at row {is_missing.arg_true()[0]}.")


def _numbers(name: str, column: Any) -> np.ndarray:
    if not holds_numbers(column):
        raise ValueError(f"Column {name!r} must hold numbers, but it holds {column.dtype}.")
    values = np.asarray(column.to_numpy(), float)
    if not np.isfinite(values).all():
        row = np.isfinite(values).argmin()
        raise ValueError(f"Column {name!r} must be finite, but it is {values[row]} at row {row}.")
    return values
