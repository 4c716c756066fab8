"""Labels of classes, folds, groups and blocks, of any hashable type."""

import datetime
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.dependencies import is_into_dataframe, is_into_series

from jaxpen.numerics.meshes import to_host

Label = str | int | float | bool | bytes | datetime.date


def to_label(value: Any) -> Label:
    """Convert a scalar to a plain Python value."""
    if isinstance(value, np.datetime64) and isinstance(value.item(), int):
        value = value.astype("datetime64[us]")  # `datetime` has no nanoseconds.
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, Label) else str(value)


def label_order(label: Label) -> tuple[str, Label]:
    """Sort numbers first, and other labels by type."""
    return "" if isinstance(label, int | float) else type(label).__name__, label


def to_numpy(value: Any) -> np.ndarray:
    """`np.asarray`, also for the 128-bit integers of polars, which it cannot export."""
    if isinstance(value, np.ndarray | float | int | list | tuple):
        return np.asarray(value)
    if str(getattr(value, "dtype", "")) in ("Int128", "UInt128"):
        return np.array(value.to_list())
    return to_host(value)


def read_label_array(labels: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return the labels as an array, and a mask of the missing ones: masked, None, NaN or NaT."""
    array = to_numpy(labels)
    return array, is_missing_label(array) | (np.ma.getmask(labels) if np.ma.isMA(labels) else False)


def is_missing_label(labels: np.ndarray) -> np.ndarray:
    if labels.dtype != object:
        return np.isnan(labels) if labels.dtype.kind in "fmM" else np.zeros(labels.shape, bool)
    flags = [
        not isinstance(x, str) and str(x) in ("None", "nan", "<NA>", "NaT") for x in labels.flat
    ]
    return np.array(flags, bool).reshape(labels.shape)


def get_declared_order(labels: Any) -> list[Label]:
    """Return the categories of an ordered categorical, or of a frame's columns if they agree."""
    if is_into_dataframe(labels):
        frame = nw.from_native(labels, eager_only=True)
        first, *others = [
            get_declared_order(each.to_native()) for each in frame.iter_columns()
        ] or [[]]
        if any(order != first for order in others):
            raise ValueError("The columns of y declare different orders of their categories.")
        return first
    dtype = getattr(labels, "dtype", None)
    if getattr(dtype, "ordered", False):  # pandas
        return list(map(to_label, dtype.categories))  # type: ignore[union-attr]
    if getattr(getattr(labels, "type", None), "ordered", False):  # Arrow
        array = labels.combine_chunks() if hasattr(labels, "chunks") else labels
        return list(map(to_label, array.dictionary.to_pylist()))
    dtype = nw.from_native(labels, series_only=True).dtype if is_into_series(labels) else None
    return list(map(to_label, dtype.categories)) if isinstance(dtype, nw.Enum) else []


def read_labels(name: str, labels: Any, count: int) -> np.ndarray:
    """Return codes from 0 for labels of any type, in the labels' sorted order."""
    if isinstance(labels, list | tuple) and any(isinstance(each, tuple) for each in labels):
        labels = np.fromiter(labels, object, len(labels))
    labels, is_missing = read_label_array(labels)
    if labels.shape != (count,):
        raise ValueError(f"{name} must have shape ({count},), but it has shape {labels.shape}.")
    if is_missing.any():
        raise ValueError(f"{name} has a missing label at position {is_missing.argmax()}.")
    if labels.dtype == object:
        distinct = sorted(set(labels.tolist()), key=lambda label: (str(label), repr(label)))
        codes = {label: code for code, label in enumerate(distinct)}
        return np.array([codes[label] for label in labels.tolist()])
    return np.unique(labels, return_inverse=True)[1]
