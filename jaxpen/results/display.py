"""Short text for results, which may be batched, traced, or not hold arrays at all."""

from typing import Any

import jax
import numpy as np

from jaxpen.numerics.pytrees import is_traced


def describe(kind: str, **fields: Any) -> str:
    return f"{kind}({', '.join(f'{name}={brief(value)}' for name, value in fields.items())})"


def brief(value: Any) -> str:
    if not isinstance(value, jax.Array | np.ndarray | np.generic):
        return repr(value)
    shape = f"{value.dtype}[{','.join(map(str, value.shape))}]"
    if is_traced(value):
        return shape
    if value.ndim == 0:
        return f"{value.item():.4g}" if value.dtype.kind == "f" else str(value.item())
    if value.dtype == bool:
        return f"{np.count_nonzero(value)} of {value.size}"
    return shape
