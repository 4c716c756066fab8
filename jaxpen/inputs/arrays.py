"""Array types in and out: NumPy gives NumPy at full precision, and JAX gives JAX."""

import contextlib
import dataclasses
import sys
from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import scipy.sparse

from jaxpen.inputs.labels import is_missing_label, to_numpy
from jaxpen.numerics.context import require_unforked_process
from jaxpen.numerics.pytrees import is_traced

ArrayLike = Any
"""A NumPy or JAX array, a number, or anything that NumPy can turn into an array."""


def as_array(name: str, value: ArrayLike) -> Any:
    """A NumPy or JAX array of real numbers, not copied if it already is one."""
    if is_sparse(value):
        method = "toarray" if scipy.sparse.issparse(value) else "todense"
        raise TypeError(f"{name} is a sparse matrix, which only X may be. Pass {name}.{method}().")
    if isinstance(value, np.ma.MaskedArray):
        value = _fill_masked(value)
    if isinstance(value, list | tuple) and any(isinstance(item, jax.Array) for item in value):
        value = jnp.asarray(value)
    if not isinstance(value, jax.Array):
        try:
            value = to_numpy(value)
        except ValueError as error:
            raise ValueError(f"{name} is not rectangular: {error}") from None
    if value.dtype == object:
        return _from_objects(name, value)
    require_real(name, value)
    # `vmap` leaves a NumPy batch inside its tracer, which a `custom_jvp` under `jit` cannot trace.
    return jnp.copy(value) if isinstance(value, jax.core.Tracer) else value


def _fill_masked(value: np.ma.MaskedArray) -> np.ndarray:
    """Masked entries become NaN. Integers become float64, as they would without a mask."""
    if not np.ma.is_masked(value) or value.dtype.kind not in "fiubO":
        return value.data
    return np.where(value.mask, np.nan, value.data)


def require_real(name: str, value: Any) -> None:
    if value.dtype.kind not in "fiub" and not jnp.issubdtype(value.dtype, jnp.floating):
        raise TypeError(f"{name} must hold real numbers, but its dtype is {value.dtype}.")


def is_sparse(value: Any) -> bool:
    # JAX's module is slow to import, and whoever has one of its arrays has imported it.
    module = sys.modules.get("jax.experimental.sparse")
    return scipy.sparse.issparse(value) or bool(module and isinstance(value, module.JAXSparse))


def _from_objects(name: str, values: np.ndarray) -> np.ndarray:
    text = next((item for item in values.flat if isinstance(item, str | bytes)), None)
    if text is not None:
        raise TypeError(f"{name} must hold real numbers, but it holds the text {text!r}.")
    try:
        return np.where(is_missing_label(values), np.nan, values).astype(float)
    except (TypeError, ValueError) as error:
        raise TypeError(f"{name} must hold real numbers: {error}") from None


@dataclasses.dataclass(frozen=True)
class Placement:
    """Where a call's results go, and the precision that it works in."""

    on_host: bool
    dtype: np.dtype
    is_upcast: bool = False
    """Whether the call works in float64 for results in float32."""
    device: jax.Device | None = None
    """The data's device, unless it is traced, sharded or on the host."""

    @staticmethod
    def of(leading: Any, others: Any, parameters: Any = None) -> Placement:
        """`leading` sets the precision. A JAX array there or in `others` makes a JAX call.

        So does one in `parameters`, unless it is concrete and JAX would narrow float64 data.
        """
        is_half = leading.dtype in (jnp.float16, jnp.bfloat16) and bool(_find_jax_arrays(leading))
        dtype = np.dtype(np.float32 if leading.dtype == np.float32 or is_half else np.float64)
        arrays = _find_jax_arrays((leading, others))
        if not arrays and not _find_jax_arrays(parameters):
            return Placement(True, dtype)
        jax_dtype = jax.dtypes.canonicalize_dtype(dtype)
        if not arrays and jax_dtype != dtype and not is_traced(parameters):
            return Placement(True, dtype)
        devices = arrays[0].devices() if arrays and not is_traced(arrays[0]) else set()
        return Placement(
            False, jax_dtype, device=next(iter(devices)) if len(devices) == 1 else None
        )

    @property
    def result_dtype(self) -> np.dtype:
        return np.dtype(np.float32) if self.is_upcast else self.dtype

    def upcast(self) -> Placement:
        """Return the placement that works in float64. No argument of the call may be traced."""
        return dataclasses.replace(self, dtype=np.dtype(np.float64), is_upcast=True)

    @contextlib.contextmanager
    def scope(self) -> Iterator[None]:
        """A host or upcast call runs eagerly in its own precision, also inside a caller's `jit`."""
        require_unforked_process()
        with contextlib.ExitStack() as stack:
            if self.device is not None:
                stack.enter_context(jax.default_device(self.device))
            if self.on_host or self.is_upcast:
                stack.enter_context(jax.core.eval_context())
                stack.enter_context(jax.enable_x64(bool(self.dtype == np.float64)))
            yield

    def cast(self, value: Any) -> Any:
        if value is None:
            return None
        if isinstance(value, jax.Array) and not self.on_host:
            return jnp.asarray(value, self.dtype)
        with np.errstate(over="ignore"):
            return np.asarray(value, self.dtype)

    def deliver[Tree](self, result: Tree) -> Tree:
        def convert(leaf: Any) -> Any:
            leaf = np.asarray(leaf) if self.on_host else jnp.asarray(leaf)
            if self.is_upcast and leaf.dtype == np.float64:
                with np.errstate(over="ignore"):
                    leaf = leaf.astype(np.float32)
                if self.on_host:
                    leaf.flags.writeable = False
            return leaf[()] if self.on_host else leaf

        return jax.tree.map(convert, result)


def _find_jax_arrays(tree: Any) -> list[jax.Array]:
    return [leaf for leaf in jax.tree.leaves(tree) if isinstance(leaf, jax.Array)]
