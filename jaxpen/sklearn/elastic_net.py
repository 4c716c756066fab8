"""`ElasticNet` and `Lasso`."""

from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.base import MultiOutputMixin
from sklearn.utils.metadata_routing import UNUSED

import jaxpen as jp
from jaxpen.inputs.arrays import ArrayLike
from jaxpen.sklearn.base import LinearRegressor
from jaxpen.sklearn.data import Data
from jaxpen.sklearn.padding import pad_coef


class GapRegressor(LinearRegressor):
    """Keeps `dual_gap_` in the objective's units, as scikit-learn does."""

    def _keep(self, fit: jp.Fit, data: Data) -> None:
        super()._keep(fit, data)
        y = data.y.reshape(len(data.y), *np.shape(fit.gap))
        level = np.average(y, axis=0, weights=data.weights) if self.fit_intercept else 0
        null_objective = np.average((y - level) ** 2, axis=0, weights=data.weights) / 2
        self.dual_gap_ = fit.gap * null_objective.astype(fit.gap.dtype)


class ElasticNet(MultiOutputMixin, GapRegressor):
    """Minimize `RSS / (2 n) + alpha * (l1_ratio * |b|_1 + (1 - l1_ratio) / 2 * |b|^2)`.

    The parameters and attributes are those of `sklearn.linear_model.ElasticNet`. By default
    `tol` and `max_iter` are None, which gives the exact solution. `precompute`, `copy_X`,
    `random_state` and `selection` have no effect.
    """

    __metadata_request__fit: ClassVar = {"check_input": UNUSED}

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        l1_ratio: float = 0.5,
        fit_intercept: bool = True,
        precompute: Any = False,
        max_iter: int | None = None,
        copy_X: bool = True,
        tol: float | None = None,
        warm_start: bool = False,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
    ) -> None:
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.precompute = precompute
        self.max_iter = max_iter
        self.copy_X = copy_X
        self.tol = tol
        self.warm_start = warm_start
        self.positive = positive
        self.random_state = random_state
        self.selection = selection

    def fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike = None, check_input: bool = True
    ) -> Self:
        """Fit to `y` of shape (n,) or (n, T). The input is checked whatever `check_input` says."""
        data = self._read(X, y, sample_weight)
        self._fit_at(data, self.alpha, self.l1_ratio, init=self._start(data))
        return self

    def _start(self, data: Data) -> np.ndarray | None:
        if not self.warm_start or not hasattr(self, "coef_"):
            return None
        n_features = data.X.shape[1]
        if np.atleast_2d(self.coef_).shape != (data.n_targets, n_features):
            return None
        return pad_coef(self.coef_, data.padded_shape[1])

    @property
    def sparse_coef_(self) -> sparse.csr_array | sparse.csr_matrix:
        """`coef_` with a row for each target, in the type of scikit-learn's `sparse_interface`."""
        is_matrix = get_config()["sparse_interface"] == "spmatrix"
        return (sparse.csr_matrix if is_matrix else sparse.csr_array)(np.atleast_2d(self.coef_))


class Lasso(ElasticNet):
    """Minimize `RSS / (2 n) + alpha * |b|_1`. It is `ElasticNet` with `l1_ratio=1`."""

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        fit_intercept: bool = True,
        precompute: Any = False,
        copy_X: bool = True,
        max_iter: int | None = None,
        tol: float | None = None,
        warm_start: bool = False,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
    ) -> None:
        super().__init__(
            alpha,
            l1_ratio=1.0,
            fit_intercept=fit_intercept,
            precompute=precompute,
            copy_X=copy_X,
            max_iter=max_iter,
            tol=tol,
            warm_start=warm_start,
            positive=positive,
            random_state=random_state,
            selection=selection,
        )
