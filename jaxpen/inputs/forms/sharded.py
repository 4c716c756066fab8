"""A JAX array on a mesh of devices. Nothing here fetches it or gathers it."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxpen.inputs.forms.dense import DenseForm
from jaxpen.inputs.values import require_finite_entry
from jaxpen.matrices.sharded import Sharded
from jaxpen.numerics.compiling import compiled
from jaxpen.numerics.pytrees import is_traced, pytree


@pytree
class ShardedForm(DenseForm):
    def place(self, weights: Any, dtype: np.dtype, is_centred: bool) -> tuple[Sharded, Any]:
        dense, origin = super().place(weights, dtype, is_centred)
        return Sharded(dense.values), origin

    def require_finite(self) -> None:
        if is_traced(self.values):
            return
        found = _first_fault(self.values)
        if not is_traced(found):
            require_finite_entry(*jax.device_get(found))


@compiled()
def _first_fault(X: Array) -> tuple[Array, Array, Array]:
    row = jnp.argmin(jnp.isfinite(X).all(axis=1))
    entries = jnp.sum(X, axis=0, where=(lax.iota(int, len(X)) == row)[:, None])
    column = jnp.argmin(jnp.isfinite(entries))
    return entries[column], row, column
