"""What the host side needs of X, whatever its form."""

import abc
import contextlib
from typing import Any

import jax.numpy as jnp
import numpy as np

from jaxpen.inputs.arrays import Placement
from jaxpen.matrices.matrix import Matrix


class Form(abc.ABC):
    """A pytree around the user's X, which it never changes."""

    values: Any
    """Two-dimensional, with a `shape` and a `dtype`."""

    @property
    def shape(self) -> tuple[int, int]:
        n, p = self.values.shape
        return n, p

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(self.values.dtype)

    @abc.abstractmethod
    def place(self, weights: Any, dtype: np.dtype, is_centred: bool) -> tuple[Matrix, Any]:
        """`X - origin` for the solvers, and that origin. It is zero unless `is_centred`."""

    @abc.abstractmethod
    def combine(self, coef: Any, placement: Placement) -> Any:
        """`coef @ X.T`, for predictions."""

    def combine_centered(self, coef: Any, origin: Any, placement: Placement) -> Any:
        """`coef @ (X - origin).T` in a JAX call, without losing digits to a large mean of X."""
        matrix, own_origin = self.for_jax_call().place(None, placement.dtype, is_centred=True)
        shift = jnp.sum(coef * (own_origin - origin), axis=-1, keepdims=True)
        return matrix.combine(jnp.asarray(coef)) + shift

    @abc.abstractmethod
    def require_finite(self) -> None:
        """Raise an error that names the first bad entry, if X can be read."""

    def for_jax_call(self) -> Form:
        """The form to place if the programs, like the caller's own `jit`, may outlive the call."""
        return self

    def reading(self) -> contextlib.AbstractContextManager[None]:
        """A scope for the work, in which a failure to read X is raised as the error that it was."""
        return contextlib.nullcontext()
