"""Which form X has."""

import math
from typing import Any

import jax
import numpy as np
import scipy.sparse

from jaxpen.inputs.arrays import ArrayLike, as_array, is_sparse, require_real
from jaxpen.inputs.forms.bcoo import BcooForm
from jaxpen.inputs.forms.blocks import BlockForm
from jaxpen.inputs.forms.compact import CompactForm
from jaxpen.inputs.forms.dense import DenseForm
from jaxpen.inputs.forms.form import Form
from jaxpen.inputs.forms.sharded import ShardedForm
from jaxpen.inputs.forms.sparse import SparseForm
from jaxpen.matrices.missing_codes import require_no_missing_code
from jaxpen.matrices.source import Source, read_block
from jaxpen.numerics.backend import on_cpu
from jaxpen.numerics.memory import memory_bytes
from jaxpen.numerics.meshes import n_devices
from jaxpen.numerics.pytrees import is_traced

SMALL_BYTES = 2**27
"""Up to this size in float64, any X is simply read and widened."""


def read_matrix(X: ArrayLike) -> Form:
    if is_sparse(X):
        require_real("X", X)
        X = _with_two_axes(X)
        if not scipy.sparse.issparse(X):
            return BcooForm.of(X)
        if X.dtype.kind == "i":
            entries = X.tocoo()
            require_no_missing_code(
                entries.data[:, None],
                lambda index, _: f"row {entries.row[index]}, column {entries.col[index]}",
            )
        return SparseForm(X)
    if _is_on_disk(X) or (np.ma.isMA(X) and X.ndim == 2 and X.dtype.kind in "iub" and X.size):
        if not _is_small(X) and not np.ma.isMA(X):
            return BlockForm(Source(X), may_copy=False)
        X = read_block(X, slice(0, X.shape[0]), slice(0, X.shape[1]))
    X = _with_two_axes(as_array("X", X))
    if X.dtype.kind == "i" and not is_traced(X) and n_devices(X) == 1:
        require_no_missing_code(np.asarray(X))
    return _form_of_array(X)


def _with_two_axes(X: Any) -> Any:
    if X.ndim not in (1, 2):
        raise ValueError(f"X must have shape (n, p) or (n,), but it has shape {X.shape}.")
    return X.reshape((X.shape[0], 1)) if X.ndim == 1 else X


def _is_on_disk(X: Any) -> bool:
    """Whether it is a matrix of NumPy's real numbers, but one that only slicing brings to hand."""
    if isinstance(X, np.ndarray | jax.Array) and not isinstance(X, np.memmap):
        return False
    if not hasattr(X, "__getitem__"):
        return False
    dtype = getattr(X, "dtype", None)
    return (
        len(getattr(X, "shape", ())) == 2 and isinstance(dtype, np.dtype) and dtype.kind in "fiub"
    )


def _is_small(X: Any) -> bool:
    return bool(8 * math.prod(X.shape) <= SMALL_BYTES)


def _form_of_array(X: Any) -> Form:
    if n_devices(X) > 1:
        return ShardedForm(X)
    if _is_small(X):
        return DenseForm(X)
    is_compact = X.dtype.kind in "iub" and X.dtype.itemsize <= 2
    if isinstance(X, jax.Array):
        return CompactForm(X) if is_compact else DenseForm(X)
    room = memory_bytes() // 4  # The rest is for the solvers, and on a CPU for the user's own copy.
    if not is_compact:
        is_too_large = X.size * (4 if X.dtype == np.float32 else 8) > room
        return BlockForm(Source(X), may_copy=False) if is_too_large else DenseForm(X)
    # A CPU has the array at hand already, so a copy would buy little.
    most_copied = SMALL_BYTES if on_cpu() else room
    return BlockForm(Source(X), may_copy=X.nbytes <= most_copied)


def read_data(X: ArrayLike, y: ArrayLike) -> tuple[Form, Any]:
    X, y = read_matrix(X), as_array("y", y)
    n, p = X.shape
    if n == 0 or p == 0:
        raise ValueError(f"X has no {'columns' if n else 'rows'}: its shape is {X.shape}.")
    if y.ndim not in (1, 2) or len(y) != n or y.size == 0:
        raise ValueError(f"X has {n} rows, so y must have shape ({n},) or ({n}, T), not {y.shape}.")
    return X, y
