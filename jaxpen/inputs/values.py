"""Name the place of a bad value. Traced values cannot be read, and get a status instead."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from jaxpen.numerics.meshes import to_host
from jaxpen.numerics.pytrees import is_traced
from jaxpen.numerics.ranges import is_finite
from jaxpen.validity import RULES

_AXES = {
    "X": ("row", "column"),
    "y": ("row", "column"),
    "weights": ("row", "column"),
    "exposure": ("row", "column"),
    "offset": ("row", "column"),
    "penalty_factor": ("column",),
    "lower": ("column",),
    "upper": ("column",),
}


def concrete(value: Any) -> np.ndarray | None:
    return None if value is None or is_traced(value) else to_host(value)


def require(
    name: str,
    value: Any,
    allows: Callable[[Any], Any],
    wording: str,
    corner: tuple[int, int] = (0, 0),
) -> None:
    """If `value` is a block of the argument, `corner` is the place of its first entry."""
    values = concrete(value)
    if values is None:
        return
    is_allowed = allows(values)
    if not np.all(is_allowed):
        place = np.unravel_index(np.argmin(is_allowed), np.shape(is_allowed))
        found = np.broadcast_to(values, np.shape(is_allowed))[place]
        shown = "NaN" if np.isnan(found) else found
        axes = _AXES.get(name, ("position", "position"))
        indices = zip(axes, corner, place, strict=False)
        where = ", ".join(f"{axis} {start + index}" for axis, start, index in indices)
        raise ValueError(f"{name} must be {wording}, but it is {shown}{where and ' at '}{where}.")


def require_finite_entry(value: Any, row: int, column: int) -> None:
    require("X", np.full((1, 1), value), is_finite, "finite", (row, column))


def require_valid(given: Mapping[str, Any]) -> None:
    """Raise for the first bad value among the arguments that can be read."""
    for name, value in given.items():
        rule = RULES.get("lam" if name == "lams" else name)
        if name == "X" and value is not None:
            value.require_finite()
        elif rule is not None:
            require(name, value, rule.allows, rule.wording)
    weights, upper = concrete(given.get("weights")), concrete(given.get("upper"))
    if weights is not None and not np.all(weights.any(axis=0)):
        raise ValueError("weights are all zero. At least one row needs a positive weight.")
    if upper is not None:
        require("lower", given.get("lower"), lambda lower: lower <= upper, "at most upper")
