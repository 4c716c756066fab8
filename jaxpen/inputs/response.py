"""The family, and the per-row arguments that depend on it."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxpen.families.family import Family
from jaxpen.families.standard import BINOMIAL, family_named
from jaxpen.inputs.labels import Label, get_declared_order, label_order, read_label_array, to_label
from jaxpen.inputs.shapes import read_shaped
from jaxpen.inputs.values import require, require_valid
from jaxpen.numerics.pytrees import is_traced
from jaxpen.numerics.ranges import is_positive

Classes = tuple[Label, Label]
"""A binomial response's labels for 0 and for 1."""


def read_family(family: Any) -> Family:
    known = family_named(family) if isinstance(family, str) else family
    if not isinstance(known, Family):
        names = '"gaussian", "binomial", "poisson", "gamma", "tweedie"'
        raise ValueError(f"family must be one of {names} or a jaxpen.Family, not {family!r}.")
    return known


def read_classes(y: Any, family: Family, classes: Classes | None) -> tuple[Any, Classes | None]:
    """Turn a binomial response's two labels, which are `classes` if given, into 0 and 1."""
    if family is not BINOMIAL or is_traced(y):
        return y, classes
    labels, is_missing = read_label_array(y)
    if labels.dtype.kind == "c":
        return y, classes
    distinct, inverse = _find_distinct(labels[~is_missing])
    classes = classes or _order_classes(distinct, get_declared_order(y))
    if classes is None:
        return (np.where(is_missing, np.nan, labels) if labels.dtype == object else y), None

    codes = np.full(labels.shape, np.nan)
    codes[~is_missing] = np.array([classes.index(x) if x in classes else -1 for x in distinct])[
        inverse
    ]
    if np.any(codes < 0):
        index = tuple(np.argwhere(codes < 0)[0])
        raise ValueError(
            f"y has the label {to_label(labels[index])!r} at row {index[0]}, "
            f"but the fit has {classes}."
        )
    return (jnp.asarray(codes) if isinstance(y, jax.Array) else codes), classes


def _find_distinct(labels: np.ndarray) -> tuple[list[Label], np.ndarray]:
    """Return the distinct labels, and the index of each entry among them."""
    if labels.dtype != object:
        distinct = np.unique(labels)
        return list(map(to_label, distinct)), np.searchsorted(distinct, labels)
    indices: dict[Any, int] = {}
    inverse = np.array([indices.setdefault(label, len(indices)) for label in labels], int)
    return list(map(to_label, indices)), inverse


def _order_classes(distinct: list[Label], declared: list[Label]) -> Classes | None:
    """Return two labels in their declared or else sorted order, or None for proportions."""
    labels: list[Any] = [x for x in declared if x in distinct] or sorted(distinct, key=label_order)
    is_numeric = all(isinstance(label, int | float) for label in labels)
    is_boolean = len(labels) == 2 and isinstance(labels[0], bool)
    if is_numeric and not is_boolean and (len(labels) != 2 or 0 <= labels[0] < labels[1] <= 1):
        return None
    if len(labels) != 2:
        shown = ", ".join(map(repr, labels[:4]))
        raise ValueError(f"A binomial y needs two labels, but it has {len(labels)}: {shown}.")
    return labels[0], labels[1]


def read_exposure(family: Family, exposure: Any, *shapes: tuple[int, ...]) -> Any:
    """Return the exposure, with a number repeated for every row."""
    exposure = _read_per_row("exposure", exposure, *shapes)
    if exposure is not None and not family.has_log_link:
        raise ValueError(
            f"exposure needs a log link, which the {family.name} family does not have."
        )
    require("exposure", exposure, is_positive, "finite and above zero")
    return exposure


def read_offset(offset: Any, exposure: Any, *shapes: tuple[int, ...]) -> Any:
    """Return the offset plus the logarithm of the exposure, which `read_exposure` has read."""
    offset = _read_per_row("offset", offset, *shapes)
    if exposure is None:
        return offset
    logarithm = (
        jnp.log(exposure) if isinstance(exposure, jax.Array) else np.log(exposure, dtype=float)
    )
    return logarithm if offset is None else (offset.T + logarithm.T).T


def _read_per_row(name: str, value: Any, *shapes: tuple[int, ...]) -> Any:
    value = read_shaped(name, value, *shapes, ())
    return value if value is None or value.ndim else value * np.ones(shapes[0], value.dtype)


def convert_to_rates(y: Any, weights: Any, exposure: Any) -> tuple[Any, Any]:
    """Return `y / exposure`, and the weights times the exposure."""
    require_valid({"weights": weights})
    if isinstance(exposure, np.ndarray):
        exposure = exposure.astype(float)
    return (y.T / exposure.T).T, exposure if weights is None else (weights.T * exposure.T).T


def drop_missing(y: Any, weights: Any) -> dict[str, Any]:
    """A missing response becomes a row of weight zero, with a value that does occur."""
    xp = jnp if isinstance(y, jax.Array) or isinstance(weights, jax.Array) else np
    is_missing = xp.isnan(y)
    n_missing = is_missing.sum(axis=0)
    require("The number of missing values in y", n_missing, lambda count: count < len(y), "below n")
    observed = xp.where(is_missing, -np.inf, y).max(axis=0)
    return {
        "y": xp.where(is_missing, observed, y),
        "weights": xp.where(is_missing.T, 0, 1.0 if weights is None else weights.T).T,
        "n_missing": n_missing,
    }
