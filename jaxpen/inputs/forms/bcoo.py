"""JAX's sparse arrays, whose values and indices may be traced."""

import dataclasses
from typing import Any

import jax.numpy as jnp
import numpy as np
import scipy.sparse
from jax import Array, lax

from jaxpen.inputs.arrays import Placement
from jaxpen.inputs.forms.form import Form
from jaxpen.inputs.forms.sparse import SparseForm, combine_on_device
from jaxpen.inputs.values import concrete
from jaxpen.matrices.packing import Layout, pack
from jaxpen.matrices.sparse import Sparse
from jaxpen.numerics.compiling import compiled
from jaxpen.numerics.pytrees import is_traced, pytree


@pytree
class BcooForm(Form):
    values: Any

    @staticmethod
    def of(X: Any) -> BcooForm:
        """From a two-dimensional BCOO or BCSR, in any layout."""
        X = X.to_bcoo() if hasattr(X, "to_bcoo") else X
        if not hasattr(X, "update_layout"):
            raise TypeError(f"X is a {type(X).__name__}. Of JAX's sparse arrays, pass a BCOO.")
        return BcooForm(X.update_layout(n_batch=0, n_dense=0))

    def place(self, weights: Any, dtype: np.dtype, is_centred: bool) -> tuple[Sparse, Any]:
        X = _compress(self.shape, self.values.indices, jnp.asarray(self.values.data, dtype))
        if not is_centred:
            return X, np.zeros(self.shape[1], dtype)
        # Traced weights may differ by lane, and each lane would then get its own copy of X.
        known = concrete(weights)
        weights = np.ones(self.shape[0]) if known is None else known.reshape(len(known), -1).sum(1)
        return _recentre_full_columns(X, weights.astype(dtype))

    def combine(self, coef: Any, placement: Placement) -> Any:
        return combine_on_device(self, coef, placement)

    def require_finite(self) -> None:
        if is_traced(self.values):
            return
        values, indices = np.asarray(self.values.data, float), np.asarray(self.values.indices)
        is_inside = np.all(indices < self.shape, axis=1)
        entries = values[is_inside], (indices[is_inside] % self.shape).T
        SparseForm(scipy.sparse.coo_array(entries, self.shape)).require_finite()


@compiled(0)
def _compress(shape: tuple[int, int], indices: Array, values: Array) -> Sparse:
    """Sort by column and row, and add up duplicates. An index past the end marks padding."""
    n, p = shape
    # One more entry of padding keeps an empty matrix from being a special case.
    indices = lax.optimization_barrier(jnp.append(indices.astype(jnp.int32), jnp.int32([shape]), 0))
    rows, columns = jnp.where(indices < 0, indices + jnp.int32(shape), indices).T
    columns, rows = jnp.where((rows < n) & (columns < p), columns, p), jnp.minimum(rows, n - 1)
    columns, rows, order = lax.sort((columns, rows, jnp.arange(len(rows))), num_keys=2)
    is_new = (jnp.diff(columns, prepend=-1) != 0) | (jnp.diff(rows, prepend=-1) != 0)
    place, values = jnp.cumsum(is_new) - 1, jnp.append(values, 0)[order]
    lengths = jnp.zeros(p, jnp.int32).at[columns].add(is_new, mode="drop")
    return pack(
        Layout.of(shape, len(rows)),
        jnp.cumulative_sum(lengths, dtype=jnp.int32, include_initial=True),
        jnp.zeros_like(rows).at[place].set(rows),
        jnp.zeros_like(values).at[place].add(values),
    )


@compiled()
def _recentre_full_columns(X: Sparse, weights: Array) -> tuple[Sparse, Array]:
    """Only a column that stores every row can be shifted without new entries."""
    (n, p), runs = X.shape, X.runs
    is_full = jnp.zeros(p, jnp.int32).at[runs.columns].add(runs.lengths) == n
    mean, _ = lax.stop_gradient(X).moments(weights / weights.sum())
    origin = jnp.where(is_full, jnp.nan_to_num(mean), 0)
    values = runs.values - runs.is_stored * origin[runs.columns]
    return dataclasses.replace(X, runs=runs._replace(values=values)), origin
