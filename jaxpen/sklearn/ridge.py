"""`Ridge`."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import MultiOutputMixin

from jaxpen.inputs.arrays import ArrayLike
from jaxpen.sklearn.base import LinearRegressor
from jaxpen.sklearn.parameters import ARRAY, NON_NEGATIVE


class Ridge(MultiOutputMixin, LinearRegressor):
    """Minimize `RSS + alpha * |b|^2`, with one `alpha` or one for each target.

    The parameters and attributes are those of `sklearn.linear_model.Ridge`. By default `tol` is
    None, which gives the exact solution. `solver`, `copy_X` and `random_state` have no effect.
    """

    _constraints: ClassVar = {"alpha": NON_NEGATIVE | ARRAY}

    def __init__(
        self,
        alpha: ArrayLike = 1.0,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        max_iter: int | None = None,
        tol: float | None = None,
        solver: str = "auto",
        positive: bool = False,
        random_state: Any = None,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.copy_X = copy_X
        self.max_iter = max_iter
        self.tol = tol
        self.solver = solver
        self.positive = positive
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike = None) -> Self:
        """Fit to `y` of shape (n,) or (n, T)."""
        data = self._read(X, y, sample_weight)
        if np.size(self.alpha) not in (1, data.n_targets):
            raise ValueError(
                "Number of targets and number of penalties do not correspond: "
                f"{np.size(self.alpha)} != {data.n_targets}"
            )
        self._fit_at(data, np.squeeze(self.alpha), l1_ratio=0, convention="sum")
        self.n_iter_ = np.atleast_1d(self.n_iter_)
        self.solver_ = "jaxpen"
        return self
