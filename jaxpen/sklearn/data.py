"""Validated training data, and the calls that hand it to jaxpen."""

import contextvars
import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn import exceptions

import jaxpen as jp
from jaxpen.sklearn.padding import pad_data, padded_shape
from jaxpen.status import CONVERGENCE_CATEGORY

_LARGE_ARRAY = 2**16


class ConvergenceWarning(jp.ConvergenceWarning, exceptions.ConvergenceWarning):
    """A filter for either library's warning catches it."""


@dataclasses.dataclass(frozen=True)
class Data:
    X: Any
    """An array, or a SciPy sparse matrix."""
    y: np.ndarray
    """(n,) or (n, T). It may be (n, 1), which is solved as (n,)."""
    weights: np.ndarray

    @property
    def n_targets(self) -> int:
        return self.y.size // len(self.y)

    @property
    def padded_shape(self) -> tuple[int, int]:
        return padded_shape(*self.X.shape)

    @property
    def _arrays(self) -> tuple[Any, np.ndarray, np.ndarray]:
        return self.X, self.y.ravel() if self.n_targets == 1 else self.y, self.weights

    @functools.cached_property
    def _padded(self) -> tuple[Any, np.ndarray, np.ndarray]:
        return pad_data(*self._arrays)

    def _needs_padding(self, function: Callable[..., Any]) -> bool:
        """A fit or a path pads an array's rows by itself, in the copy that it makes anyway."""
        is_large_array = isinstance(self.X, np.ndarray) and self.X.size >= _LARGE_ARRAY
        return function is jp.cv or not is_large_array or self.padded_shape[1] > self.X.shape[1]

    def solve[Result](
        self, function: Callable[..., Result], rows: np.ndarray | None = None, **options: Any
    ) -> Result:
        """Call `jp.fit`, `jp.path` or `jp.cv` on the padded data, or on some of its `rows`."""
        X, y, weights = self._padded if self._needs_padding(function) else self._arrays
        if rows is not None:
            weights = weights * np.bincount(rows, minlength=len(y)).astype(weights.dtype)
        context = contextvars.copy_context()
        context.run(CONVERGENCE_CATEGORY.set, ConvergenceWarning)
        return context.run(function, X, y, weights=weights, progress=False, **options)

    def unpad(self, coef: Any) -> np.ndarray:
        return np.array(coef[..., : self.X.shape[1]])
