"""Shapes and options. These are known while tracing too, so a wrong one always raises."""

from numbers import Integral
from typing import Any

import numpy as np

from jaxpen.inputs.arrays import ArrayLike, as_array


def read_shaped(name: str, value: ArrayLike, *shapes: tuple[int, ...]) -> Any:
    """An array with one of the given shapes. None stays None."""
    if value is None:
        return None
    value = as_array(name, value)
    if value.shape not in shapes:
        allowed = " or ".join(
            f"have shape {s}" if s else "be a number" for s in dict.fromkeys(shapes)
        )
        raise ValueError(f"{name} must {allowed}, but it has shape {value.shape}.")
    return value


def read_number(name: str, value: ArrayLike, batch: tuple[int, ...] = ()) -> Any:
    """A number, or one for each response."""
    if value is None:
        raise TypeError(f"{name} must be a number, not None.")
    return read_shaped(name, value, (), batch)


def read_lams(lams: ArrayLike, batch: tuple[int, ...]) -> Any:
    lams = as_array("lams", lams)
    if lams.ndim == 0 or lams.size == 0 or lams.shape[:-1] not in ((), batch):
        several = f" or ({batch[0]}, K)" if batch else ""
        raise ValueError(f"lams must have shape (K,){several} with K > 0, not {lams.shape}.")
    return lams


def read_candidates(name: str, values: ArrayLike) -> Any:
    """A number or a list of them, as a list."""
    values = as_array(name, values)
    if values.ndim > 1 or values.size == 0:
        raise ValueError(f"{name} must be a number or a list of them, not of shape {values.shape}.")
    return values.reshape(-1)


def read_choice(name: str, value: Any, choices: tuple[str, ...]) -> Any:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
    return value


def read_flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def read_count(name: str, value: Any, least: int = 1) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < least:
        raise ValueError(f"{name} must be an integer of at least {least}, not {value!r}.")
    return int(value)
