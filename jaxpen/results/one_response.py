"""Tables and plots show one response, from arrays on the host."""

from numbers import Integral
from typing import Any

import jax
import numpy as np

from jaxpen.numerics.pytrees import is_traced

Response = int | tuple[int, ...] | None
"""A column of `y`. Nested `vmap`s need one index for each."""


def pick_response(tree: Any, batch: tuple[int, ...], response: Response) -> Any:
    """`tree` as NumPy, without the leading axes `batch` that all its leaves have."""
    if is_traced(tree):
        raise TypeError("Tables and plots need values. Make them outside jit, vmap and grad.")
    if response is None and any(size != 1 for size in batch):
        count = " x ".join(map(str, batch))
        raise ValueError(f"The result holds {count} responses. Pick one with response=.")
    if response is None:
        response = (0,) * len(batch)
    index = response if isinstance(response, tuple) else (response,)
    is_valid = len(index) == len(batch) and all(
        isinstance(place, Integral) and not isinstance(place, bool) and -size <= place < size
        for place, size in zip(index, batch, strict=True)
    )
    if not is_valid:
        wanted = f"an index into the shape {batch}" if batch else "None for a single response"
        raise ValueError(f"response must be {wanted}, not {response!r}.")
    return jax.tree.map(lambda leaf: np.asarray(leaf)[index], tree)


def is_one_fit(coef: Any) -> bool:
    """False for a batch, a tracer, or whatever else `jax.tree.map` has put in a result."""
    return isinstance(coef, jax.Array | np.ndarray) and not is_traced(coef) and coef.ndim == 1
