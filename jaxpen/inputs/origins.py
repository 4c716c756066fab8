"""Move the data near zero before any arithmetic, so that a large mean costs no digits."""

import functools
import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.custom_batching import custom_vmap

from jaxpen.numerics.chunks import count_cores, in_threads
from jaxpen.numerics.compiling import compiled
from jaxpen.numerics.context import with_tracing_context
from jaxpen.numerics.meshes import n_devices
from jaxpen.numerics.products import dot

_SAMPLE = 16  # The origin only has to be within a standard deviation or so of the mean.
_THREAD_BYTES = 2**24
_ALIGNMENT = 64  # JAX uses a buffer on this boundary in place.


def recentre(
    values: Any,
    weights: Any,
    dtype: np.dtype,
    enabled: bool,
    is_response: bool = False,
    n_spare: int = 0,
) -> tuple[Any, Any]:
    """`values - origin` and the origin, in `dtype`. Host data is shifted before it is narrowed.

    Each column of a response has its own weights, whereas all responses share X's origin.
    Host data gets `n_spare` more copies of its last row.
    """
    if isinstance(values, jax.Array):
        if not enabled:
            return jnp.asarray(values, dtype), np.zeros(values.shape[1:], dtype)
        return _recentre_on_device(jnp.asarray(values, dtype), weights, is_response)
    if isinstance(weights, jax.core.Tracer):
        shifted, origin = recentre(values, None, dtype, enabled and values.dtype != dtype)
        shifted, further = recentre(jnp.asarray(shifted), weights, dtype, enabled, is_response)
        return shifted, origin + further

    with np.errstate(all="ignore"):  # Bad values are reported later, by name.
        origin = np.zeros(values.shape[1:], dtype)
        if enabled:
            weights = None if weights is None else np.asarray(weights)
            is_mean = is_response and weights is not None
            found = (
                _weighted_mean(values, weights) if is_mean else _typical_row(np, values, weights)
            )
            found = found.astype(dtype)
            origin = np.where(np.isfinite(found), found, origin)
        n = len(values)
        shifted = aligned((n + n_spare, *values.shape[1:]), dtype)
        _subtract(values, origin, shifted[:n])
    shifted[n:] = shifted[n - 1]
    return shifted, origin


def _subtract(values: np.ndarray, origin: np.ndarray, out: np.ndarray) -> None:
    """Touching fresh memory is most of a large copy's time, and the cores can share that."""

    def on_rows(rows: slice) -> None:
        with np.errstate(all="ignore"):
            np.subtract(values[rows], origin, out=out[rows], casting="unsafe")

    n_parts = max(min(out.nbytes // _THREAD_BYTES, count_cores()), 1)
    height = math.ceil(len(out) / n_parts)
    parts = [slice(top, top + height) for top in range(0, len(out), height)]
    list(in_threads(on_rows, parts, n_parts))


def _weighted_mean(values: Any, weights: Any) -> Any:
    if weights.ndim > values.ndim:
        weights = weights.sum(axis=1)
    return (weights.T / weights.T.sum(axis=-1, keepdims=True) * values.T).sum(axis=-1)


def _typical_row(xp: Any, values: Any, weights: Any) -> Any:
    """The mean of a few rows, spread evenly by weight."""
    n = len(values)
    if xp is jnp and n_devices(values) > 1:  # Picking rows would gather them all.
        shares = (
            jnp.ones(n, values.dtype) if weights is None else weights.reshape(n, -1).sum(axis=1)
        )
        return dot(shares / shares.sum(), values)
    if weights is None:
        return values[:: math.ceil(n / _SAMPLE)].mean(axis=0)
    cumulative = xp.cumsum(weights if weights.ndim == 1 else weights.sum(axis=1))
    marks = (xp.arange(_SAMPLE) + 0.5) / _SAMPLE * cumulative[-1]
    return values[xp.minimum(xp.searchsorted(cumulative, marks), n - 1)].mean(axis=0)


def aligned(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    n_bytes = math.prod(shape) * dtype.itemsize
    buffer = np.empty(n_bytes + _ALIGNMENT, np.uint8)
    start = -buffer.ctypes.data % _ALIGNMENT
    return buffer[start : start + n_bytes].view(dtype).reshape(shape)


@compiled(2)
def _recentre_on_device(
    values: Array, weights: Array | None, is_response: bool
) -> tuple[Array, Array]:
    find = _weighted_mean if is_response and weights is not None else _shared_origin
    origin = jnp.nan_to_num(find(*lax.stop_gradient((values, weights)))).astype(values.dtype)
    return values - origin, origin


@custom_vmap
def _shared_origin(values: Array, weights: Array | None) -> Any:
    return _typical_row(jnp, values, weights)


@_shared_origin.def_vmap
@with_tracing_context
def _shared_origin_rule(
    n_lanes: int, batched: list[Any], values: Array, weights: Array | None
) -> tuple[Array, bool]:
    """Lanes that share the data share its origin, or each would get a copy of it."""
    values_vary, weights_vary = batched
    if values_vary:
        each_lane = jax.vmap(functools.partial(_typical_row, jnp), (0, 0 if weights_vary else None))
        return each_lane(values, weights), True
    if weights_vary and weights is not None:
        weights = jnp.sum(jnp.isfinite(weights) & (weights > 0), axis=0, dtype=values.dtype)
    return _shared_origin(values, weights), False
