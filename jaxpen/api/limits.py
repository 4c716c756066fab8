"""Refuse, before any work on X, a call whose result would be too large."""

import math
from typing import Any

from jaxpen.inputs.request import Request
from jaxpen.numerics.memory import require_memory

MAX_LAMS = 10_000
"""Finding the next pending lambda scans them all, so a much longer path takes quadratic time."""


def require_few_lams(lams: Any, default_count: int) -> None:
    count = default_count if lams is None else lams.shape[-1]
    if count > MAX_LAMS:
        raise ValueError(
            f"n_lams, or the length of lams, must be at most {MAX_LAMS:,}, not {count:,}."
        )


def require_room(request: Request, what: str, *shape: int, itemsize: int | None = None) -> None:
    """For an array of this `shape` for each response, by default in the working precision."""
    placement, shape = request.placement, request.batch + shape
    n_bytes = math.prod(shape) * (itemsize or placement.dtype.itemsize)
    sizes = " x ".join(f"{size:,}" for size in shape)
    require_memory(n_bytes, f"The {sizes} {what}", placement.on_host)


def count_lams(request: Request, by_default: int) -> int:
    lams = request.given["lams"]
    return by_default if lams is None else int(lams.shape[-1])
