"""Penalty factors and bounds, given as arrays or by name."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from narwhals.dependencies import is_pandas_like_series

from jaxpen.inputs.columns import read_frame
from jaxpen.inputs.frames import Encoding, as_list
from jaxpen.inputs.shapes import read_number, read_shaped
from jaxpen.inputs.values import concrete, require
from jaxpen.validity import RULES

_DEFAULTS = {"penalty_factor": 1.0, "lower": -np.inf, "upper": np.inf}


def read_by_column(
    arguments: Mapping[str, Any], encoding: Encoding | None, p: int
) -> dict[str, Any]:
    def positions(argument: str, key: Any) -> list[int]:
        found = encoding.positions(key) if encoding else []
        if not encoding and isinstance(key, Integral) and not isinstance(key, bool):
            found = [int(key)] if -p <= int(key) < p else []
        if not found:
            hint = "" if encoding else " Without a dataframe, use column numbers."
            raise ValueError(f"{argument} names {key!r}, which is not a column of X.{hint}")
        return found

    def overwritten(argument: str, values: Any, entries: Mapping[Any, Any]) -> Any:
        # A whole column goes first, so that one of its levels can differ.
        places = {key: positions(argument, key) for key in entries}
        for key in sorted(entries, key=lambda key: -len(places[key])):
            number = read_number(f"{argument}[{key!r}]", entries[key])
            if rule := RULES.get(argument):
                require(f"{argument}[{key!r}]", number, rule.allows, rule.wording)
            xp = jnp if isinstance(number, jax.Array) or isinstance(values, jax.Array) else np
            values = xp.where(np.isin(np.arange(p), np.mod(places[key], p)), number, values)
        return values

    given = {}
    for name, default in _DEFAULTS.items():
        value = _read_labeled(name, arguments[name], encoding)
        if isinstance(value, Mapping):
            value = overwritten(name, np.full(p, default), value)
        given[name] = read_shaped(name, value, *([] if name == "penalty_factor" else [()]), (p,))
    if free := as_list(arguments["unpenalized"]):
        factor = np.ones(p) if given["penalty_factor"] is None else given["penalty_factor"]
        given["penalty_factor"] = overwritten("unpenalized", factor, dict.fromkeys(free, 0.0))
    lower, upper = concrete(given["lower"]), concrete(given["upper"])
    if encoding and lower is not None and upper is not None and np.any(lower > upper):
        raise ValueError(f"lower exceeds upper for {encoding.names[np.argmax(lower > upper)]!r}.")
    return given


def order_by_column(name: str, value: Any, encoding: Encoding | None) -> Any:
    """Return a labeled argument that has an entry for every term as a list in the terms' order."""
    entries = _read_labeled(name, value, encoding)
    if encoding is None or not isinstance(entries, Mapping):
        return value
    by_index: dict[int, Any] = {}
    for key in sorted(entries, key=lambda key: -len(encoding.positions(key))):
        if not encoding.positions(key):
            raise ValueError(f"{name} names {key!r}, which is not a column of X.")
        by_index |= dict.fromkeys(encoding.positions(key), entries[key])
    for index, term in enumerate(encoding.names):
        if index not in by_index:
            raise ValueError(f"{name} has no entry for column {term!r}.")
    return [by_index[index] for index in range(len(by_index))]


def _read_labeled(name: str, value: Any, encoding: Encoding | None) -> Any:
    """Convert a pandas Series or a table of one row to a dict by column name.

    A Series with the default index is positional, unless its labels are names of columns.
    """
    if encoding is None or value is None:
        return value
    if (table := read_frame(value)) is not None and len(table.frame) == 1:
        return dict(zip(table.positions, table.frame.row(0), strict=True))
    if not is_pandas_like_series(value):
        return value
    labels = list(value.index)
    if labels == list(range(len(labels))) and not any(map(encoding.positions, labels)):
        return value
    if len(set(labels)) < len(labels):
        raise ValueError(f"The index of {name} has duplicate labels.")
    return value.to_dict()
