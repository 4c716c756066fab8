"""A SciPy sparse matrix or array, in any format."""

from typing import Any

import jax.numpy as jnp
import numpy as np
import scipy.sparse

from jaxpen.inputs.arrays import Placement
from jaxpen.inputs.forms.form import Form
from jaxpen.inputs.origins import aligned, recentre
from jaxpen.inputs.values import concrete, require_finite_entry
from jaxpen.matrices.packing import Layout, pack
from jaxpen.matrices.sparse import Sparse
from jaxpen.numerics.pytrees import pytree


@pytree
class SparseForm(Form):
    values: Any

    def place(self, weights: Any, dtype: np.dtype, is_centred: bool) -> tuple[Sparse, Any]:
        X, origin = _canonical(self.values), np.zeros(self.shape[1], dtype)
        if is_centred:
            X, origin = _recentre_dense_columns(X, concrete(weights), dtype)
        layout = Layout.of(self.shape, X.nnz, np.diff(X.indptr))
        size = layout.width * layout.n_runs
        rows, values = _padded(X.indices, size, np.dtype(np.int32)), _padded(X.data, size, dtype)
        return pack(layout, X.indptr.astype(np.int32), rows, values), origin

    def combine(self, coef: Any, placement: Placement) -> Any:
        if not placement.on_host:
            return combine_on_device(self, coef, placement)
        n, p = self.shape
        return (self.values @ coef.reshape(-1, p).T).T.reshape(*coef.shape[:-1], n)

    def require_finite(self) -> None:
        X = _canonical(self.values).tocoo()
        (bad,) = np.nonzero(~np.isfinite(X.data))
        if len(bad):
            first = bad[X.row[bad].argmin()]
            require_finite_entry(X.data[first], X.row[first], X.col[first])


def combine_on_device(X: Form, coef: Any, placement: Placement) -> Any:
    matrix, _ = X.place(None, placement.dtype, is_centred=False)
    return matrix.combine(jnp.asarray(placement.cast(coef)))


def _canonical(X: Any) -> scipy.sparse.csc_array:
    """Sorted columns without duplicates. It may share the user's arrays: never write to it."""
    X = scipy.sparse.csc_array(X)
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X


def _recentre_dense_columns(X: Any, weights: Any, dtype: np.dtype) -> tuple[Any, np.ndarray]:
    """Shifting at most doubles such a column. Any other has a mean within one deviation of zero."""
    n, p = X.shape
    origin, is_dense = np.zeros(p, dtype), np.diff(X.indptr) > n / 2
    if not is_dense.any():
        return X, origin
    shifted, origin[is_dense] = recentre(X[:, is_dense].toarray(), weights, dtype, enabled=True)
    both = scipy.sparse.hstack([X[:, ~is_dense], scipy.sparse.csc_array(shifted)], format="csc")
    places = np.argsort(np.argsort(is_dense, stable=True))
    return _canonical(both[:, places]), origin


def _padded(entries: np.ndarray, size: int, dtype: np.dtype) -> np.ndarray:
    padded, count = aligned((size,), dtype), min(len(entries), size)
    with np.errstate(over="ignore"):  # Bad values are reported later, by name.
        padded[:count], padded[count:] = entries[:count], 0
    return padded
