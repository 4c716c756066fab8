"""A NumPy or JAX array."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxpen.inputs.arrays import Placement
from jaxpen.inputs.forms.form import Form
from jaxpen.inputs.origins import recentre
from jaxpen.inputs.values import require
from jaxpen.matrices.dense import Dense
from jaxpen.numerics.products import inner
from jaxpen.numerics.pytrees import pytree, static

_TINY_BYTES = 2**18
"""Each program takes such a NumPy array in a fraction of the time that `device_put` does."""


@pytree
class DenseForm(Form):
    values: Any
    n_spare: int = static(default=0)
    """Rows to add."""
    is_host_call: bool = static(default=True)

    def place(self, weights: Any, dtype: np.dtype, is_centred: bool) -> tuple[Dense, Any]:
        shifted, origin = recentre(self.values, weights, dtype, is_centred, n_spare=self.n_spare)
        is_tiny = self.is_host_call and shifted.nbytes <= _TINY_BYTES
        is_ready = is_tiny or isinstance(shifted, jax.Array)
        return Dense(shifted if is_ready else jax.device_put(shifted)), origin

    def for_jax_call(self) -> DenseForm:
        return dataclasses.replace(self, is_host_call=False)

    def combine(self, coef: Any, placement: Placement) -> Any:
        if not placement.on_host:
            return inner(*(jnp.asarray(placement.cast(each)) for each in (coef, self.values)))
        with np.errstate(all="ignore"):
            return coef @ self.values.T

    def combine_centered(self, coef: Any, origin: Any, placement: Placement) -> Any:
        high, low = placement.cast(self.values), 0
        if isinstance(self.values, np.ndarray) and not np.can_cast(self.dtype, placement.dtype):
            with np.errstate(all="ignore"):
                low = placement.cast(self.values - high)  # The digits that narrowing drops.
        # Under `vmap` each fit can have its own origin, but X is shifted only once.
        first = jnp.reshape(origin, (-1, origin.shape[-1]))[0]
        shifted = lax.optimization_barrier(high - first) + low
        return inner(jnp.asarray(coef), shifted) + jnp.sum(
            coef * (first - origin), -1, keepdims=True
        )

    def require_finite(self) -> None:
        require("X", self.values, np.isfinite, "finite")
